import click

from cachewatch.cli import startup


@click.command()
@click.option("--project", metavar="NAME", help="Only this project.")
def rebuild(project: str | None) -> None:
    """Work out every figure and finding again from the raw calls."""
    startup.start()
    from analysis import pipeline
    from cachewatch.cli import terminal
    from ingest.models import Project

    for each in [startup.existing_project(project)] if project else Project.objects.order_by("name"):
        with terminal.progress() as show:
            pipeline.rebuild(each)
            pipeline.catch_up(each, on_progress=show)
        click.echo(f"Rebuilt {terminal.printable(each.name)}.")
