from collections.abc import Callable
from pathlib import Path

import click

from cachewatch.cli import startup

_CONVENTIONS = (
    ("--input-tokens", ("with-cache", "without-cache"), "Whether a CSV's input_tokens counts the cached tokens too."),
    ("--decimal-mark", (".", ","), "Settles a number such as 1.234 in a CSV."),
    ("--date-order", ("dmy", "mdy"), "Settles a date such as 01/02/2026 in a CSV."),
)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Add the paths, and the options that settle what a table leaves in doubt."""
    for name, choices, purpose in _CONVENTIONS:
        choice = click.Choice(choices, case_sensitive=False)
        command = click.option(name, type=choice, callback=lambda _, __, value: value or "", help=purpose)(command)
    path = click.Path(exists=True, path_type=Path)
    return click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=path)(command)


@click.command("import")
@click.option("--project", required=True, metavar="NAME", help="Made if it does not exist.")
@reads_files
def import_(project: str, paths: tuple[Path, ...], **conventions: str) -> None:
    """Load files or folders into a project. Loading one twice changes nothing."""
    startup.start()
    from cachewatch.cli import loading

    tally = loading.load(startup.project_named(project), paths, conventions)
    loading.report_problems(tally)
    click.echo(f"{tally.accepted:,} imported, {tally.duplicates:,} already there, {tally.rejected:,} rejected.")
