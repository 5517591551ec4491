"""Drops the spans that repeat the calls beneath them, as when two instrumentations wrap one request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ingest.records import BUCKETS, Call
from ingest.sent import TAGS

SpanKey = tuple[Any, Any]  # a trace's id and a span's

_INHERITED = (*(field for field in TAGS if field != "kind"), "ttft_ms", "billed_usd")


def calls_beneath(parents: dict[SpanKey, Any], calls: dict[SpanKey, Any]) -> Iterator[tuple[SpanKey, list[SpanKey]]]:
    """Each call that has some, with the nearest calls below it, outermost first. `parents` is used up."""
    if set(parents.values()).isdisjoint([span for _, span in calls]):
        return
    beneath = defaultdict(list)
    nearest: dict[SpanKey, SpanKey | None] = {}
    for key in calls:
        trace, path = key[0], []
        above: Any = (trace, parents.get(key))
        while above not in calls and above in parents:
            path.append(above)
            above = (trace, parents.pop(above))
        above = above if above in calls else nearest.get(above)
        for step in path:
            nearest[step] = above
        if above and above != key:
            beneath[above].append(key)
    inner = {key for below in beneath.values() for key in below}
    waiting = [key for key in beneath if key not in inner]
    while waiting:
        key = waiting.pop()
        yield key, beneath[key]
        waiting += [child for child in beneath[key] if child in beneath]


def repeats(outer: Call, inner: Sequence[Call]) -> bool:
    """Either count will do, as two instrumentations may disagree on what input includes."""
    if not _input(outer) and not outer.output:
        return True
    same_kind = [call for call in inner if (call.kind == "embedding") == (outer.kind == "embedding")]
    return any(
        sum(map(_input, group)) == _input(outer) or 0 < outer.output == sum(call.output for call in group)
        for group in (inner, same_kind, inner[-1:])
    )


def hand_down(outer: Call, inner: Call) -> None:
    """Keep what only the wrapper knew of the one call inside it."""
    for field in _INHERITED:
        if getattr(inner, field) in ("", None):
            setattr(inner, field, getattr(outer, field))
    if outer.counters > inner.counters:
        for field in (*BUCKETS, "counters"):
            setattr(inner, field, getattr(outer, field))


def _input(call: Call) -> int:
    return call.uncached + call.cache_read + call.cache_write + call.cache_write_long
