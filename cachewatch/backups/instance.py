"""Backs up a whole instance, and brings one back."""

import hashlib
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from cachewatch import environment
from cachewatch.backups import archive, tables
from cachewatch.backups.archive import Manifest, Refused
from ingest import database
from ingest.models import Project

_HISTORY = MigrationRecorder.Migration._meta.db_table


def back_up(path: Path) -> None:
    with tables.snapshot():
        if not (migrations := sorted(MigrationRecorder(connection).applied_migrations())):
            raise Refused(f"There is nothing to back up in {_database()}. Run this with the server's settings.")
        manifest = Manifest(
            format=archive.FORMAT,
            release=_release(),
            made_at=timezone.now(),
            migrations=migrations,
            tables=[tables.describe(name) for name in tables.own()],
            secret=None if environment.text("SECRET_KEY") else settings.SECRET_KEY,
            secret_digest=_digest(settings.SECRET_KEY),
        )
        archive.write(path, manifest, map(tables.read, manifest.tables))


def restore(path: Path) -> Manifest:
    """In one transaction, which leaves the database at the backup's migrations."""
    manifest = archive.verify(path)
    if set(manifest.migrations) - set(MigrationLoader(None).graph.nodes):
        raise archive.too_new(manifest.release)
    # SQLite changes its schema within a transaction only if the checks were off before it began.
    with database.exclusive("migrate", wait=True), connection.constraint_checks_disabled(), database.writing():
        _clear()
        _migrate_to(manifest.migrations)
        for table in manifest.tables:
            tables.fill(table, archive.read(path, table))
        tables.settle()
        if manifest.secret:
            _adopt(manifest.secret)
    return manifest


def secret_warning(manifest: Manifest) -> str | None:
    if _digest(environment.secret_key(settings.DATA_DIR)) == manifest.secret_digest:
        return None
    wanted = f"what is now in {settings.DATA_DIR / 'secret-key'}" if manifest.secret else "the value it had there"
    return (
        "The secret differs from the backed-up instance's, which signs everyone out and breaks unsubscribe links. "
        f"To keep them, set CACHEWATCH_SECRET_KEY to {wanted}."
    )


def _clear() -> None:
    """A database that was only migrated counts as empty. Its schema may be later than the backup's, so it goes."""
    present = connection.introspection.table_names()
    held = [f"the table {name}" for name in sorted(set(present) - {*tables.own(), _HISTORY})]
    for what, model in (("projects", Project), ("accounts", User)):
        if model._meta.db_table in present and tables.has_rows(model._meta.db_table):
            held.append(what)
    if held:
        raise Refused(
            f"The database {_database()} is not empty: it holds {held[0]}. "
            "Point CACHEWATCH_DATA_DIR or CACHEWATCH_DATABASE_URL at a new one."
        )
    for name in present:
        tables.drop(name)


def _migrate_to(migrations: list[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(migrations, [step for step in everything if (step[0].app_label, step[0].name) in migrations])


def _adopt(secret: str) -> None:
    path = settings.DATA_DIR / "secret-key"
    # The folder may have served another instance, whose secret has no other copy.
    if path.exists() and path.read_text().strip() != secret:
        path.replace(path.with_name(f"secret-key.until-{timezone.now():%Y%m%dT%H%M%S}"))
    with archive.replacing(path) as file:
        file.write(secret.encode())


def _digest(secret: str) -> str:
    return hashlib.sha256(f"backup:{secret}".encode()).hexdigest()


def _database() -> str:
    return str(connection.settings_dict["NAME"])


def _release() -> str:
    try:
        return version("cachewatch")
    except PackageNotFoundError:
        return "a checkout"
