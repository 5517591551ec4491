"""The backup file: a ZIP of a manifest and one member per table, which is a run of MessagePack lists of rows."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import msgspec

FORMAT = 1
_MANIFEST = "cachewatch.json"
_LENGTH = 8  # bytes before each list

Rows = Sequence[Sequence[Any]]


class Refused(Exception):
    """Says why, in words for the user."""


class Table(msgspec.Struct):
    name: str
    columns: list[str]
    last_id: int | None  # the highest ever given out, which a deleted row may have had


class _Origin(msgspec.Struct):
    """What every release can read of every other's manifest."""

    format: int
    release: str


class Manifest(_Origin):
    made_at: datetime
    migrations: list[tuple[str, str]]
    tables: list[Table]
    secret: str | None  # None where it came from the environment
    secret_digest: str


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which takes the path whole or not at all."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def write(path: Path, manifest: Manifest, contents: Iterable[Iterable[Rows]]) -> None:
    """`contents` has the rows of each of the manifest's tables. Their bulk is compressed already."""
    if path.exists() and not _may_replace(path):
        raise Refused(f"{path} exists and is not a Cachewatch backup, so it was left alone.")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
        for table, parts in zip(manifest.tables, contents, strict=True):
            with archive.open(table.name, "w", force_zip64=True) as member:
                for part in map(msgspec.msgpack.encode, parts):
                    member.write(len(part).to_bytes(_LENGTH) + part)


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    if not zipfile.is_zipfile(path):
        return path.stat().st_size == 0
    return zipfile.Path(path, _MANIFEST).exists()


def verify(path: Path) -> Manifest:
    """Read the whole file against its checksums."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = archive.read(_MANIFEST)
                if (origin := msgspec.json.decode(document, type=_Origin)).format > FORMAT:
                    raise too_new(origin.release)
                manifest = msgspec.json.decode(document, type=Manifest)
                if archive.namelist() == [_MANIFEST, *(t.name for t in manifest.tables)] and not archive.testzip():
                    return manifest
        except Refused:
            raise
        except Exception:  # a damaged header makes zipfile raise nearly anything
            pass
    raise Refused(f"{path} is damaged, cut short, or not a Cachewatch backup.")


def too_new(release: str) -> Refused:
    return Refused(f"This backup is from a later Cachewatch ({release}). Upgrade, then restore it.")


def read(path: Path, table: Table) -> Iterator[Rows]:
    with zipfile.ZipFile(path) as archive, archive.open(table.name) as member:
        while length := member.read(_LENGTH):
            yield msgspec.msgpack.decode(member.read(int.from_bytes(length)), type=list[tuple[Any, ...]])
