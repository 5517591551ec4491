from pathlib import Path

import click

from cachewatch.cli import startup

paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)


@click.command("import")
@click.option("--project", required=True, metavar="NAME", help="Made if it does not exist.")
@paths_argument
def import_(project: str, paths: tuple[Path, ...]) -> None:
    """Load files or folders into a project. Loading one twice changes nothing."""
    startup.start()
    from cachewatch.cli import loading

    tally = loading.load(startup.project_named(project), paths)
    loading.report_problems(tally)
    click.echo(f"{tally.accepted:,} imported, {tally.duplicates:,} already there, {tally.rejected:,} rejected.")
