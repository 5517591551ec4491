"""The id ledger. Blocks compare the ids themselves, so two ids that share a key lose no call."""

from collections.abc import Iterable, Mapping

from ingest import database

_TABLE = "ingest_seenid"
_COLUMNS = {"key": int, "at": int}


def key_of(project_id: int, call_id: str) -> int:
    return database.hash64(call_id, project_id)


def enter(times: Mapping[int, int]) -> int:
    """Enter the keys that are new, and return how many were."""
    # In key order, so that two writers cannot deadlock.
    return database.insert(_TABLE, _COLUMNS, sorted(times.items()))


def look_up(keys: Iterable[int]) -> dict[int, int]:
    source, document = database.given({"key": int}, [(key,) for key in keys])
    rows = database.select(['"key"', '"at"'], f'{_TABLE} WHERE "key" IN {source}', [document])
    return dict(map(tuple, rows))


def move(times: Mapping[int, int]) -> None:
    database.insert(_TABLE, _COLUMNS, sorted(times.items()), '("key") DO UPDATE SET "at" = excluded."at"')


def forget(project_id: int, call_ids: Iterable[str]) -> None:
    source, document = database.given({"key": int}, sorted((key_of(project_id, call_id),) for call_id in call_ids))
    database.execute(f'DELETE FROM {_TABLE} WHERE "key" IN {source}', [document])
