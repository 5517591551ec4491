"""The parts of `serve` as processes of their own, for several machines."""

import os
import sys
import threading
from contextlib import AbstractContextManager, suppress
from typing import NoReturn

import click

from cachewatch.cli import serve, startup


def _threads_option(each: str) -> click.Option:
    return click.Option(["--threads"], default=8, show_default=True, type=click.IntRange(1), help=each)


@click.command(params=[_threads_option("Requests at once in each process.")])
@serve.host_option
@serve.port_option
@click.option("--processes", default=2, show_default=True, type=click.IntRange(1), help="About one for each core.")
def web(host: str, port: int, processes: int, threads: int) -> None:
    """Run only the web server, on PostgreSQL and Redis."""
    if sys.platform == "win32":
        raise click.ClickException("gunicorn does not run on Windows. Use `cachewatch serve`, or the container.")
    _start_shared()
    from django.db import connection

    from cachewatch import server, static_files

    listener = serve.listen(host, port)
    static_files.collect()
    serve.greet(server.address_of(listener))
    connection.close()
    listener.set_inheritable(True)
    options = [f"--bind=fd://{listener.fileno()}", f"--workers={processes}", f"--threads={threads}"]
    # A new interpreter, so that gunicorn forks from one that has loaded nothing.
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "gunicorn", "--config=python:cachewatch.gunicorn_settings", *options],
    )


@click.command(params=[_threads_option("Jobs at once.")])
def worker(threads: int) -> None:
    """Run only a worker, on PostgreSQL and Redis."""
    _start_shared()
    from cachewatch import jobs

    _keep_running("worker", jobs.worker(threads))


@click.command()
def beat() -> None:
    """Run only the scheduler, on PostgreSQL and Redis."""
    _start_shared()
    from cachewatch import jobs

    _keep_running("scheduler", jobs.beat())


@click.command()
def migrate() -> None:
    """Bring the database up to date, as every command does when it starts."""
    startup.start()
    click.echo("The database is up to date.")


def _start_shared() -> None:
    from cachewatch import environment

    with startup.plain_errors():
        environment.require_shared()
    startup.start()


def _keep_running(name: str, part: AbstractContextManager[threading.Thread]) -> NoReturn:
    from django.db import connection

    connection.close()
    with suppress(KeyboardInterrupt), part as thread:
        click.echo(f"The {name} is running (Ctrl-C stops it)")
        thread.join()
        click.echo(f"Error: The {name} has failed.", err=True)
        os._exit(1)
    serve.leave()
