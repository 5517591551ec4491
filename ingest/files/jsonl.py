"""JSON Lines: an entry a line."""

import codecs
from collections.abc import Iterator
from io import BufferedIOBase

from ingest.errors import Invalid
from ingest.files.chunks import TOO_LONG, Entry
from ingest.limits import MAX_BYTES


def entries(stream: BufferedIOBase) -> Iterator[Entry]:
    number = 0
    while line := stream.readline(MAX_BYTES + 1):
        number += 1
        if len(line) > MAX_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(MAX_BYTES)
            yield number, Invalid("", TOO_LONG)
        elif line := line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n,"):
            yield number, line
