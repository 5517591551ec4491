from typing import TYPE_CHECKING

import click

from cachewatch.cli import startup

if TYPE_CHECKING:
    from django.contrib.auth.models import User


@click.group()
def user() -> None:
    """List accounts and reset their passwords."""


@user.command("list")
def list_() -> None:
    """List accounts with their projects and roles."""
    startup.start()
    from django.contrib.auth.models import User

    from cachewatch.cli import terminal

    rows = [(each.username, each.email, _roles(each)) for each in User.objects.order_by("username")]
    terminal.out.print(terminal.table(("Username", "Email", "Projects"), rows))


@user.command()
@click.argument("username")
@click.option("--link", is_flag=True, help="Print a link at which the person chooses it. It works once, for an hour.")
def reset_password(username: str, link: bool) -> None:
    """Ask for a new password for the account, and lift any lock on its sign-in."""
    startup.start()
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError

    from dashboard.team import resets, throttle

    account = _account(username)
    if link:
        click.echo(resets.link(account))
        return
    password = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise click.ClickException(" ".join(error.messages)) from None
    account.set_password(password)
    account.save(update_fields=["password"])
    throttle.unlock(account)
    click.echo(f"Changed the password of {account.username}, and signed the account out everywhere.")


def _account(username: str) -> "User":
    from django.contrib.auth.models import User

    if found := User.objects.filter(username=username).first():
        return found
    raise click.ClickException(f"There is no account named {username!r}. `cachewatch user list` shows them.")


def _roles(account: "User") -> str:
    if account.is_superuser:
        return "all (owner)"
    held = account.memberships.filter(project__deleted_at=None).order_by("project__name")
    return ", ".join(f"{name} ({role})" for name, role in held.values_list("project__name", "role")) or "none"
