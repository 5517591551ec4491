"""The command line. Commands import Django and the analysis only when they run, so that help is instant."""

import signal

import click

from cachewatch.cli.analyze import analyze
from cachewatch.cli.backup import backup, restore
from cachewatch.cli.check import check
from cachewatch.cli.demo import demo
from cachewatch.cli.import_ import import_
from cachewatch.cli.key import key
from cachewatch.cli.processes import beat, migrate, web, worker
from cachewatch.cli.rebuild import rebuild
from cachewatch.cli.report import report
from cachewatch.cli.serve import serve
from cachewatch.cli.user import user


@click.group(
    commands=[
        serve,
        web,
        worker,
        beat,
        migrate,
        demo,
        key,
        user,
        import_,
        analyze,
        check,
        report,
        rebuild,
        backup,
        restore,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cachewatch")
def main() -> None:
    """Watch LLM prompt caching, and find the deploy that broke it."""
    # SIGTERM then unwinds as Ctrl-C does, which removes scratch files and lets requests finish.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
