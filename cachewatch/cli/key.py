import click

from cachewatch.cli import startup


@click.group()
def key() -> None:
    """Create, list and revoke API keys."""


@key.command()
@click.option("--project", required=True, metavar="NAME", help="Made if it does not exist.")
@click.option("--scope", required=True, type=click.Choice(["ingest", "read"], case_sensitive=False))
def create(project: str, scope: str) -> None:
    """Print a new key. It is not shown again."""
    startup.start()
    from ingest.keys import create_key

    click.echo(create_key(startup.project_named(project), scope))


@key.command("list")
@click.option("--project", metavar="NAME", help="Only this project's keys.")
def list_(project: str | None) -> None:
    """List keys by their id and first characters."""
    startup.start()
    from cachewatch.cli import terminal
    from ingest.models import Key

    keys = startup.existing_project(project).keys.all() if project else Key.objects.all()
    rows = [
        (
            str(k.pk),
            k.project.name,
            k.scope,
            k.hint,
            f"{k.created_at:%Y-%m-%d}",
            "revoked" if k.revoked_at else "active",
        )
        for k in keys.select_related("project").order_by("pk")
    ]
    terminal.out.print(terminal.table(("Id", "Project", "Scope", "Begins", "Created", "Status"), rows))


@key.command()
@click.argument("key_id", metavar="ID", type=int)
def revoke(key_id: int) -> None:
    """Revoke the key with this id, as `key list` shows it."""
    startup.start()
    from ingest.keys import revoke_key
    from ingest.models import Key

    if not (found := Key.objects.filter(pk=key_id).first()):
        raise click.ClickException(f"There is no key with the id {key_id}. `cachewatch key list` shows the ids.")
    revoke_key(found)
    click.echo(f"Revoked key {key_id}.")
