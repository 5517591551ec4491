"""The reader of JSON Lines files of calls, task ends and deploys."""

import codecs
from collections.abc import Iterator, Sequence
from io import BufferedIOBase
from itertools import islice
from typing import cast

import xxhash

from ingest.calls import advisor_id
from ingest.chunks import Chunk, FileRejection
from ingest.errors import Invalid
from ingest.limits import MAX_BYTES, MAX_MEGABYTES
from ingest.occurrences import Occurrences
from ingest.parse import Parser, is_plain
from ingest.records import Call, Record, TaskEnd
from ingest.times import EARLIEST

_LINES_AT_ONCE = 2_000


def read(stream: BufferedIOBase, name: str, parser: Parser) -> Iterator[Chunk]:
    lines = enumerate(_lines(stream), 1)
    occurrences = Occurrences()
    latest: int | None = None  # the time of the last line that gave one
    while True:
        chunk = Chunk()
        hashes: list[int] = []
        unnamed: list[Sequence[Call]] = []
        number = 0
        for number, line in islice(lines, _LINES_AT_ONCE):
            try:
                if line is None:
                    raise Invalid("", f"is over the limit of {MAX_MEGABYTES} MB")
                if not line:
                    continue
                sent = parser.decode(line)
                records = parser.build(sent, plain=is_plain(line))
                if sent.timestamp is None:
                    records = [_placed(record, latest, number) for record in records]
                else:
                    latest = records[0].at
            except Invalid as error:
                chunk.rejected.append(FileRejection(name, number, error.field, error.message))
                continue
            chunk.records += records
            if isinstance(records[0], Call) and not records[0].id:
                hashes.append(xxhash.xxh3_64_intdigest(line))
                unnamed.append(cast("Sequence[Call]", records))
        if not number:
            return
        _name(unnamed, hashes, occurrences)
        yield chunk


def _lines(stream: BufferedIOBase) -> Iterator[bytes | None]:
    """Stripped lines, with None for one that is too long to hold."""
    while line := stream.readline(MAX_BYTES + 1):
        if len(line) <= MAX_BYTES:
            yield line.removeprefix(codecs.BOM_UTF8).strip()
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(MAX_BYTES)
        yield None


def _placed(record: Record, latest: int | None, line: int) -> Record:
    """Time a record that gave no time by its place in the file, so that a second import finds it again."""
    if isinstance(record, Call):
        record.at = latest or record.at  # its id makes it a repeat at any time
        return record
    if isinstance(record, TaskEnd):
        # An end's time only orders its task's outcomes.
        return TaskEnd(at=(latest or EARLIEST) + line, task=record.task, outcome=record.outcome)
    raise Invalid("timestamp", "is required for a deploy in a file")


def _name(unnamed: list[Sequence[Call]], hashes: list[int], occurrences: Occurrences) -> None:
    for calls, content, before in zip(unnamed, hashes, occurrences.add(hashes), strict=True):
        calls[0].id = f"line-{content:x}-{before}"
        for number in range(1, len(calls)):
            calls[number].id = advisor_id(calls[0].id, number)
