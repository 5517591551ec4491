"""Where the attributes that matter stand in a list of keys. An instrumentation repeats a few such lists for ever."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from ingest.otlp import names
from ingest.otlp.memo import Memo

Picker = Callable[[Sequence[bytes]], tuple[bytes, ...]]

_PER_CALL = (*names.PER_CALL, "duration_ms")
_SHARED = (*names.LABELS, *names.HINTS, "query_source")
_NAMES = names.PER_CALL | names.LABELS | names.HINTS | names.COUNTS
_WITH_CLAUDE_CODE = _NAMES | {field: _NAMES.get(field, ()) + keys for field, keys in names.CLAUDE_CODE.items()}
_KNOWN = {key for keys in _WITH_CLAUDE_CODE.values() for key in keys}


class Layout:
    """`own` and `counts` pick each field's best attribute. `shared` picks them all, as the best may be empty."""

    def __init__(self, keys: tuple[Any, ...]) -> None:
        texts = (key if isinstance(key, str) else key.decode(errors="replace") for key in keys)
        self.places = places = {key: place for place, key in enumerate(texts) if key in _KNOWN}
        table = _NAMES if names.CLAUDE_CODE_MARKS.isdisjoint(places) else _WITH_CLAUDE_CODE
        self.found = {field: present for field in table if (present := [key for key in table[field] if key in places])}
        self.own_fields, self.own = self._best(_PER_CALL)
        self.count_fields, self.counts = self._best(tuple(names.COUNTS))
        self.shared_keys = [(field, key) for field in _SHARED for key in self.found.get(field, ())]
        self.shared = _picker([places[key] for _, key in self.shared_keys])

    def _best(self, fields: tuple[str, ...]) -> tuple[tuple[str, ...], Picker]:
        present = tuple(field for field in fields if field in self.found)
        return present, _picker([self.places[self.found[field][0]] for field in present])


def _picker(places: list[int]) -> Picker:
    if len(places) > 1:
        return itemgetter(*places)
    return lambda values: tuple([values[place] for place in places])


LAYOUTS = Memo(Layout, lambda keys: sum(map(len, keys)) + 50 * len(keys) + 3000)
