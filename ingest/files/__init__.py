"""Streams the records out of files and folders.

`layouts` cuts JSON Lines, JSON or CSV into entries, and `entries` hands each to the reader of its format.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from pathlib import Path

from ingest.files import folders, layouts
from ingest.files.chunks import CHUNK_SIZE, Chunk, FileRejection
from ingest.files.entries import EntryReader
from ingest.files.spelling import Conventions

__all__ = ["Chunk", "Conventions", "FileRejection", "read", "total_bytes"]


def total_bytes(paths: Iterable[Path | str]) -> int:
    """What the `on_bytes` calls of `read` add up to."""
    return sum(map(folders.size, folders.files_in(paths)))


def read(
    paths: Iterable[Path | str],
    zone: tzinfo,
    on_bytes: Callable[[int], object] = lambda count: None,
    conventions: Conventions | None = None,
    horizon: int = 0,
) -> Iterator[Chunk]:
    reader = EntryReader(zone, horizon)
    chunk = Chunk()
    for path in folders.files_in(paths):
        name = str(path).encode(errors="replace").decode()
        for piece in reader.read(layouts.entries(path, conventions or Conventions(), on_bytes), name):
            chunk.records += piece.records
            chunk.rejected += piece.rejected
            if len(chunk) >= CHUNK_SIZE:
                yield chunk
                chunk = Chunk()
    if chunk:
        yield chunk
