"""Whole tables in and out of either database. They are found by asking it, so its schema may be of any release.

Values cross as SQLite stores them, which PostgreSQL's COPY also reads.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import connection, transaction

from cachewatch.backups.archive import Rows, Table
from ingest.database import execute

_quoted = connection.ops.quote_name


def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def own() -> list[str]:
    """The tables that are Cachewatch's, by their model or their app's prefix."""
    modelled = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    prefixes = tuple(f"{app.label}_" for app in apps.get_app_configs())
    return [name for name in connection.introspection.table_names() if name in modelled or name.startswith(prefixes)]


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads see one moment, and hold up no writer."""
    connection.ensure_connection()
    if _is_sqlite():
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic():
        if not _is_sqlite():
            execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", [])
            # Every row is fetched, and sorting them beats following an index.
            execute("SET LOCAL cursor_tuple_fraction = 1", [])
        yield


def describe(name: str) -> Table:
    with connection.cursor() as cursor:
        if _is_sqlite():
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [name])
        else:
            cursor.execute("SELECT pg_sequence_last_value(%s::regclass)", [_sequence(name)])
        (last_id,) = cursor.fetchone() or [None]
    return Table(name, list(_kinds(name)), last_id)


def read(table: Table) -> Iterator[Rows]:
    """In the order of their key, in which they load fastest."""
    kinds = set(_kinds(table.name).values())
    only_integers = all(kind.endswith(("IntegerField", "AutoField")) for kind in kinds)
    at_once = 20_000 if only_integers else 8 if "BinaryField" in kinds else 200
    with connection.cursor() as cursor:
        key = connection.introspection.get_primary_key_columns(cursor, table.name) or table.columns
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {_listed(table.columns)} FROM {_quoted(table.name)} ORDER BY {_listed(key)}")
        while rows := cursor.fetchmany(at_once):
            yield rows if only_integers else [[_plain(value) for value in row] for row in rows]


def fill(table: Table, parts: Iterable[Rows]) -> None:
    """Replace the table's rows, and have its ids go on from where they were."""
    target = f"{_quoted(table.name)} ({_listed(table.columns)})"
    execute(f"DELETE FROM {_quoted(table.name)}", [])
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if _is_sqlite():
            for rows in parts:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(table.columns))})", rows)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for rows in parts:
                    for row in rows:
                        copy.write_row(row)
    if table.last_id and _is_sqlite():
        execute("DELETE FROM sqlite_sequence WHERE name = %s", [table.name])
        execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table.name, table.last_id])
    elif table.last_id:
        execute("SELECT setval(%s::regclass, %s)", [_sequence(table.name), table.last_id])


def has_rows(name: str) -> bool:
    """If not, it gets none before the transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {_quoted(name)} LIMIT 1")
        if not cursor.fetchone() and not _is_sqlite():
            cursor.execute(f"LOCK TABLE {_quoted(name)}")
        cursor.execute(f"SELECT 1 FROM {_quoted(name)} LIMIT 1")
        return bool(cursor.fetchone())


def drop(name: str) -> None:
    execute(f"DROP TABLE {_quoted(name)}{'' if _is_sqlite() else ' CASCADE'}", [])


def settle() -> None:
    """Check the references between tables, and tell PostgreSQL's planner what they now hold."""
    connection.check_constraints()
    if not _is_sqlite():
        execute(f"ANALYZE {_listed(own())}", [])


def _kinds(name: str) -> dict[str, str]:
    introspection = connection.introspection
    with connection.cursor() as cursor:
        columns = introspection.get_table_description(cursor, name)
    return {column.name: introspection.get_field_type(column.type_code, column) for column in columns}


def _sequence(name: str) -> str | None:
    with connection.cursor() as cursor:
        return next((_quoted(each["name"]) for each in connection.introspection.get_sequences(cursor, name)), None)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(_quoted, names))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))  # both connections speak UTC
    if isinstance(value, UUID):
        return value.hex
    return str(value) if isinstance(value, date | Decimal) else value
