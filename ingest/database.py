"""Bulk writes, bulk reads and locks: the only code that differs between SQLite and PostgreSQL.

Rows cross as one JSON document each way. Row by row, the driver would give up and wait for the
interpreter lock on every row, which is ruinous beside a busy thread.
"""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from itertools import repeat
from typing import Any

import filelock
import msgspec
import numpy as np
import polars as pl
import xxhash
from django.conf import settings
from django.db import OperationalError, connection, transaction

Rows = Sequence[Sequence[Any]] | pl.DataFrame  # a frame holds integers only

PATIENCE_SECONDS = 10
# Once a wait has been given up, those queued behind it must not each wait as long again.
_SHORT_PATIENCE_SECONDS = 0.25

_sqlite_writer = threading.RLock()
_is_impatient = ContextVar("is_impatient", default=False)
_stuck = threading.Event()


def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def hash64(text: str, seed: int = 0) -> int:
    """A hash that fits a signed 64-bit column, and is the same in every release."""
    return xxhash.xxh3_64_intdigest(text.encode(), seed) - 2**63


def hashes64(texts: pl.Series, seed: int = 0) -> pl.Series:
    """`hash64` of each, with no Python frame for each."""
    hashes = map(xxhash.xxh3_64_intdigest, texts.cast(pl.Binary).to_list(), repeat(seed))
    return pl.Series((np.fromiter(hashes, np.uint64, len(texts)) - np.uint64(2**63)).view(np.int64))


@contextmanager
def impatient() -> Iterator[None]:
    """Within this, a write that has waited too long for a lock raises OperationalError."""
    token = _is_impatient.set(True)
    try:
        yield
    finally:
        _is_impatient.reset(token)


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. SQLite's writers queue here, since its own lock makes them sleep and poll."""
    if not _is_impatient.get():
        with _sqlite_writer if _is_sqlite() else nullcontext(), transaction.atomic():
            yield
        return
    seconds = _SHORT_PATIENCE_SECONDS if _stuck.is_set() else PATIENCE_SECONDS
    try:
        with (_sqlite_writing if _is_sqlite() else _postgresql_writing)(seconds):
            yield
    except OperationalError:
        _stuck.set()
        raise
    _stuck.clear()


@contextmanager
def _sqlite_writing(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    if not _sqlite_writer.acquire(timeout=seconds):
        raise OperationalError("database is locked")
    try:
        _set_busy_timeout(deadline - time.monotonic())
        with transaction.atomic():
            yield
    finally:
        _sqlite_writer.release()
        _set_busy_timeout(connection.settings_dict["OPTIONS"]["timeout"])


def _set_busy_timeout(seconds: float) -> None:
    execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}", [])


@contextmanager
def _postgresql_writing(seconds: float) -> Iterator[None]:
    with transaction.atomic():
        execute(f"SET LOCAL lock_timeout = {round(seconds * 1000)}", [])
        yield


@contextmanager
def exclusive(name: str, *, wait: bool) -> Iterator[bool]:
    """Yield whether the named lock is held. It spans processes, and a process that dies gives it up."""
    if _is_sqlite():
        lock = filelock.FileLock(settings.DATA_DIR / "locks" / name)
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()
        return
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {'pg_advisory_lock' if wait else 'pg_try_advisory_lock'}(%s)", [hash64(name)])
        held = cursor.fetchone()[0] is not False
    try:
        yield held
    finally:
        if held and connection.is_usable():
            execute("SELECT pg_advisory_unlock(%s)", [hash64(name)])


def given(columns: Mapping[str, type], rows: Rows) -> tuple[str, str]:
    """A subquery that yields these rows of integers and text, and its one parameter."""
    if _is_sqlite():
        fields = (f"json_extract(value, '$[{index}]') AS \"{name}\"" for index, name in enumerate(columns))
        source = "json_each(%s)"
    else:
        fields = (
            f'(value ->> {index})::{"bigint" if kind is int else "text"} AS "{name}"'
            for index, (name, kind) in enumerate(columns.items())
        )
        source = "jsonb_array_elements(%s::jsonb)"
    return f"(SELECT {', '.join(fields)} FROM {source})", _as_json(rows)


def _as_json(rows: Rows) -> str:
    if not isinstance(rows, pl.DataFrame):
        return msgspec.json.encode(rows).decode()
    lines = rows.select(pl.concat_str(pl.all(), separator=",").str.join("],[")).item()
    return f"[[{lines}]]" if rows.height else "[]"


def execute(sql: str, parameters: Sequence[Any]) -> int:
    """Run a statement and return how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return int(cursor.rowcount)


def insert(table: str, columns: Mapping[str, type], rows: Rows, conflict: str = "DO NOTHING") -> int:
    """Insert rows and return how many were written."""
    source, document = given(columns, rows)
    names = ", ".join(f'"{name}"' for name in columns)
    # Without a WHERE, SQLite reads ON CONFLICT as the start of a join.
    return execute(
        f"INSERT INTO {table} ({names}) SELECT * FROM {source} given WHERE true ON CONFLICT {conflict}", [document]
    )


def select(columns: Sequence[str], source: str, parameters: Sequence[Any]) -> list[list[Any]]:
    """The rows of `SELECT columns FROM source`, in no order."""
    fields = ", ".join(columns)
    gather = (
        f"json_group_array(json_array({fields}))" if _is_sqlite() else f"json_agg(json_build_array({fields}))::text"
    )
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {gather} FROM {source}", parameters)
        rows: list[list[Any]] = msgspec.json.decode(cursor.fetchone()[0] or "[]")
    return rows
