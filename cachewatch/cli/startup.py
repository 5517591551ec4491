"""Starts Django for a command, on the user's data or on data of the command's own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ingest.models import Project


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a bad setting or a failing database into one line."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    try:
        yield
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except DatabaseError as error:
        from django.conf import settings

        name, cause = settings.DATABASES["default"]["NAME"], str(error).partition("\n")[0]
        raise click.ClickException(f"Cannot use the database {name}: {cause}") from None


def start(*, durable: bool = True) -> None:
    """Set Django up and bring the database up to date."""
    import django
    from django.conf import settings

    os.environ["DJANGO_SETTINGS_MODULE"] = "cachewatch.settings"
    click.get_current_context().with_resource(plain_errors())
    if not durable:
        settings.DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    django.setup()
    _migrate()


def start_apart() -> None:
    """Start on a scratch folder that goes when the command ends, out of reach of the user's database and broker."""
    for name in [name for name in os.environ if name.startswith("CACHEWATCH_")]:
        del os.environ[name]
    scratch = TemporaryDirectory(prefix="cachewatch-", ignore_cleanup_errors=True)
    os.environ["CACHEWATCH_DATA_DIR"] = click.get_current_context().with_resource(scratch)
    start(durable=False)


def _migrate() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from ingest.database import exclusive

    with exclusive("migrate", wait=True):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)


def existing_project(name: str) -> "Project":
    from ingest.models import Project

    if project := Project.objects.filter(name=name.strip()).first():
        return project
    known = ", ".join(map(repr, Project.objects.order_by("name").values_list("name", flat=True))) or "none yet"
    raise click.ClickException(f"There is no project named {name!r}. Projects: {known}.")


def project_named(name: str) -> "Project":
    """The project, made if need be."""
    from ingest.projects import get_or_create_project

    try:
        return get_or_create_project(name)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--project") from None
