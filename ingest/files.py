"""Streams the records out of files and folders."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from io import BufferedIOBase
from pathlib import Path

from ingest import jsonl
from ingest.chunks import CHUNK_SIZE, Chunk, FileRejection
from ingest.parse import Parser

__all__ = ["Chunk", "FileRejection", "read", "total_bytes"]

Reader = Callable[[BufferedIOBase, str, Parser], Iterator[Chunk]]
# A folder is searched for these endings. A file that is named outright and has another is read as JSON Lines.
_READERS: dict[str, Reader] = {".jsonl": jsonl.read, ".ndjson": jsonl.read}


def total_bytes(paths: Iterable[Path | str]) -> int:
    """What the `on_bytes` calls of `read` add up to."""
    return sum(map(_size, _files(paths)))


def read(
    paths: Iterable[Path | str], zone: tzinfo, on_bytes: Callable[[int], object] = lambda count: None
) -> Iterator[Chunk]:
    parser = Parser(zone, "file")
    chunk = Chunk()
    for path in _files(paths):
        for piece in _read_file(path, parser, on_bytes):
            chunk.records += piece.records
            chunk.rejected += piece.rejected
            if len(chunk) >= CHUNK_SIZE:
                yield chunk
                chunk = Chunk()
    if chunk:
        yield chunk


def _read_file(path: Path, parser: Parser, on_bytes: Callable[[int], object]) -> Iterator[Chunk]:
    name = str(path).encode(errors="replace").decode()
    size, told = _size(path), 0
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
            for piece in _READERS.get(_ending(path), jsonl.read)(stream, name, parser):
                position = min(file.tell(), size) if size else 0  # a pipe has neither size nor position
                on_bytes(position - told)
                told = position
                yield piece
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        yield Chunk(rejected=[FileRejection(name, 0, "", f"The file cannot be read: {cause}.")])
    on_bytes(size - told)


def _files(paths: Iterable[Path | str]) -> list[Path]:
    """In a fixed order, and each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        inside = sorted(file for file in path.rglob("*") if _ending(file) in _READERS and file.is_file())
        for file in inside if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
