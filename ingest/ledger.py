"""The id ledger. Blocks compare the ids themselves, so two ids that share a key lose no call."""

from collections.abc import Mapping

import polars as pl

from ingest import database
from ingest.courtesy import give_way

_TABLE = "ingest_seenid"
_COLUMNS = {"key": int, "at": int}


def key_of(project_id: int, call_id: str) -> int:
    return database.hash64(call_id, project_id)


def keys_of(project_id: int, call_ids: pl.Series) -> pl.Series:
    return database.hashes64(call_ids, project_id)


def enter(entries: database.Rows) -> int:
    """Enter the keys that are new, and return how many were. They come in order, so that writers cannot deadlock."""
    return database.insert(_TABLE, _COLUMNS, entries)


def settle(times: pl.DataFrame) -> list[list[int]]:
    """Enter the new keys of a frame in key order, and return the entries that give one of its keys another time."""
    give_way()
    source, document = database.given(_COLUMNS, times)
    entry = f'(SELECT "at" FROM {_TABLE} WHERE "key" = given."key")'
    with database.writing():
        if enter(times) == times.height:
            return []
    return database.select(['"key"', entry], f'{source} given WHERE {entry} <> "at"', [document])


def move(times: Mapping[int, int]) -> None:
    database.insert(_TABLE, _COLUMNS, sorted(times.items()), '("key") DO UPDATE SET "at" = excluded."at"')


def forget(project_id: int, call_ids: pl.Series) -> None:
    source, document = database.given({"key": int}, keys_of(project_id, call_ids).sort().to_frame())
    database.execute(f'DELETE FROM {_TABLE} WHERE "key" IN {source}', [document])
