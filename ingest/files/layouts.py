"""Opens a file, and tells by its first bytes how to cut it into entries."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ingest.files import documents, folders, jsonl, table
from ingest.files.chunks import BadFile, Entry
from ingest.files.spelling import Conventions

_HEAD = 2**18
_UNREADABLE = (OSError, EOFError, zlib.error)
_ARRAY = re.compile(rb"\[\s*(\{|\]|$)")
# An object whose first line is followed by one of its own members, not by another object.
_SPREAD_OBJECT = re.compile(rb'\{(.*[,{\[])?[ \t\r]*\n\s*("|[ \t]\{)')
_OBJECT_LINE = re.compile(rb"^\s*\{", re.MULTILINE)


def entries(path: Path, conventions: Conventions, on_bytes: Callable[[int], object]) -> Iterator[Entry]:
    size, told = folders.size(path), 0

    def tell() -> None:
        nonlocal told
        position = min(file.tell(), size) if size else 0  # a pipe has neither size nor position
        on_bytes(position - told)
        told = position

    try:
        with path.open("rb") as file:
            unpacked = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            yield from _cut(io.BufferedReader(_Feed(unpacked, tell), _HEAD), conventions)
    except _UNREADABLE as error:
        yield 0, BadFile(f"cannot be read: {getattr(error, 'strerror', None) or error}")
    except BadFile as error:
        yield 0, error
    on_bytes(size - told)


def _cut(stream: io.BufferedReader, conventions: Conventions) -> Iterator[Entry]:
    head = stream.peek().removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\0" in head[:16]:
        raise BadFile("is not UTF-8 text; save it as CSV or JSON in UTF-8")
    has_bare_returns = head.startswith(b"{") and b"}\r{" in head
    if _ARRAY.match(head) or _SPREAD_OBJECT.match(head) or has_bare_returns:
        return documents.entries(_text(stream))
    if head and not head.startswith(b"{"):
        if separator := table.separator_of(head.decode(errors="replace")):
            return table.entries(_text(stream), separator, conventions)
        if not _OBJECT_LINE.search(head):
            raise BadFile("is neither JSON nor a table with a header that names `model` and a token count")
    return jsonl.entries(stream)


def _text(stream: io.BufferedReader) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape")


class _Feed(io.RawIOBase):
    """Fills each buffer, tells of progress, and hands over what came before a fault, such as a gzip cut short."""

    def __init__(self, stream: io.BufferedIOBase, on_read: Callable[[], None]) -> None:
        self._stream, self._on_read = stream, on_read
        self._fault: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view, filled = memoryview(buffer), 0
        try:
            while not self._fault and filled < len(view) and (count := self._stream.readinto1(view[filled:])):
                filled += count
        except _UNREADABLE as error:
            self._fault = error
        if self._fault and not filled:
            raise self._fault
        self._on_read()
        return filled
