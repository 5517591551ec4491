import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import click

from cachewatch.cli import startup

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port."
)


@click.command()
@host_option
@port_option
def serve(host: str, port: int) -> None:
    """Run the web server, a worker and the scheduler in one process."""
    listener = listen(host, port)
    startup.start()
    _claim_data_folder()
    run(listener, greet)


def _claim_data_folder() -> None:
    import filelock
    from django.conf import settings

    try:
        click.get_current_context().with_resource(filelock.FileLock(settings.DATA_DIR / "locks" / "serve", timeout=0))
    except filelock.Timeout:
        raise click.ClickException(
            f"Another `cachewatch serve` is running on the data folder {settings.DATA_DIR}. "
            "Stop it, or set CACHEWATCH_DATA_DIR to another folder."
        ) from None


def listen(host: str, port: int) -> socket.socket:
    from cachewatch import server

    try:
        return server.listen(host, port)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise click.ClickException(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from None


def run(listener: socket.socket, on_ready: Callable[[str], None]) -> NoReturn:
    from cachewatch import server

    with suppress(KeyboardInterrupt):
        server.run(listener, on_ready)
    leave()


def leave() -> NoReturn:
    click.get_current_context().close()
    click.echo("Stopped.")
    # An ordinary exit would wait for a long job's thread, whose work is safe to drop.
    os._exit(0)


def greet(address: str) -> None:
    from django.conf import settings

    from dashboard.accounts import setup_path

    click.echo(f"Data folder: {settings.DATA_DIR}")
    if path := setup_path():
        click.echo(f"Create the owner's account with this one-time link: {settings.BASE_URL}{path}")
    announce(address)


def announce(address: str) -> None:
    click.echo(f"Cachewatch is running at {address} (Ctrl-C stops it)")
