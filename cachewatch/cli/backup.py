import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cachewatch.cli import startup


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole instance to one file. The server may keep running."""
    with _unmigrated(f"Cannot write {file}"):
        from cachewatch.backups import instance

        instance.back_up(file)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds secrets, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    with _unmigrated(f"Cannot restore {file}"):
        from cachewatch.backups import instance

        manifest = instance.restore(file)
    click.echo(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
    if warning := instance.secret_warning(manifest):
        click.echo(warning, err=True)
    startup.start()  # applies the migrations that came after the backup


@contextmanager
def _unmigrated(failure: str) -> Iterator[None]:
    """Django on the database as it is, since a backup is what one takes before an upgrade."""
    import django

    from cachewatch.backups.archive import Refused

    os.environ["DJANGO_SETTINGS_MODULE"] = "cachewatch.settings"
    with startup.plain_errors():
        django.setup()
        try:
            yield
        except Refused as refusal:
            raise click.ClickException(str(refusal)) from None
        except OSError as error:
            raise click.ClickException(f"{failure}: {error.strerror}.") from None
