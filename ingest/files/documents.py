"""JSON arrays and objects spread over lines. Each entry keeps its line number, and a broken one spares the rest."""

import json
import re
from collections.abc import Iterator
from io import TextIOBase

from ingest.errors import Invalid
from ingest.files.chunks import TOO_LONG, Entry
from ingest.limits import MAX_BYTES

_STEP = 2**20
_LOOK_BACK = 200  # enough to hold an entry's indentation
_BETWEEN = re.compile(r"[\s,\[\]]*")
_FIRST_KEY = re.compile(r'\{\s*"\w+"')
_decode = json.JSONDecoder().raw_decode


class _Window:
    """The part of the text that is being read."""

    def __init__(self, stream: TextIOBase) -> None:
        self._stream = stream
        self.text, self.at, self.line = "", 0, 1

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def widen(self) -> bool:
        more = self._stream.read(max(_STEP, len(self.text) - self.at))
        if more:
            dropped = max(0, self.at - _LOOK_BACK)
            self.text, self.at = self.text[dropped:] + more, self.at - dropped
        return bool(more)


def entries(stream: TextIOBase) -> Iterator[Entry]:
    window = _Window(stream)
    while True:
        between = _BETWEEN.match(window.text, window.at)
        assert between
        window.move(between.end())
        if window.at < len(window.text):
            yield window.line, _take(window)
        elif not window.widen():
            return


def _take(window: _Window) -> bytes | Invalid:
    while True:
        try:
            _, end = _decode(window.text, window.at)
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or len(window.text) - error.pos < _LOOK_BACK
            is_long = len(window.text) - window.at > MAX_BYTES
            if is_cut and not is_long and window.widen():
                continue
            line = window.line + window.text.count("\n", window.at, error.pos)
            broken = f"is not valid JSON: {error.msg.removesuffix(' at')} on line {line}"
            problem = TOO_LONG if is_cut and is_long else broken
        except (ValueError, RecursionError):
            problem = "holds a number with too many digits, or too deep a nesting"
        else:
            text = window.text[window.at : end]
            window.move(end)
            return text.encode(errors="surrogateescape")
        _skip(window)
        return Invalid("", problem)


def _skip(window: _Window) -> None:
    """Move to the next entry that begins as this one does: at the same indentation, or else with the same key."""
    before = window.text[max(0, window.at - _LOOK_BACK) : window.at].rpartition("\n")[2]
    key = _FIRST_KEY.match(window.text, window.at)
    if before.strip() and key:
        opening = re.compile(rf"(?={re.escape(key[0])})")
    else:
        opening = re.compile(rf"\n{'' if before.strip() else before}(?=\{{)")
    window.move(window.at + 1)
    while not (found := opening.search(window.text, window.at)):
        window.move(max(window.at, len(window.text) - _LOOK_BACK))
        if not window.widen():
            window.move(len(window.text))
            return
    window.move(found.end())
