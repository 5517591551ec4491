import gc
from datetime import UTC, datetime

import click
import msgspec

from cachewatch.cli import startup
from cachewatch.cli.serve import announce, host_option, listen, port_option, run


@click.command()
@host_option
@port_option
def demo(host: str, port: int) -> None:
    """Serve five weeks of generated traffic that holds a guilty deploy. Your own data is not touched."""
    listener = listen(host, port)
    startup.start_apart()
    click.echo("Generating five weeks of traffic...")
    # The records hold no cycles, and searching them for some takes a third of the time that making them does.
    gc.disable()
    click.echo(f"Analysed {_load():,} records. They are deleted when the demo stops.")
    gc.enable()
    run(listener, _greet)


def _load() -> int:
    from django.conf import settings

    from cachewatch.cli import loading
    from cachewatch.simulator.demo import records

    traffic = settings.DATA_DIR / "traffic.jsonl"
    traffic.write_bytes(msgspec.json.Encoder().encode_lines(records(datetime.now(UTC))))
    tally = loading.load(startup.project_named("Demo shop"), [traffic], {})
    traffic.unlink()
    loading.report_problems(tally)
    return tally.accepted


def _greet(address: str) -> None:
    from dashboard.accounts import demo_path

    click.echo(f"Open the demo with this link: {address}{demo_path()}")
    announce(address)
