from pathlib import Path

import click
import msgspec

from cachewatch.cli import startup
from cachewatch.cli.import_ import reads_files
from ingest.records import LABELS


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a report.")
@click.option(
    "--group-by",
    multiple=True,
    metavar="LABEL",
    type=click.Choice(LABELS, case_sensitive=False),
    help=f"Break the figures down by {', '.join(LABELS)}. May be repeated.",
)
@reads_files
def analyze(as_json: bool, group_by: tuple[str, ...], paths: tuple[Path, ...], **conventions: str) -> None:
    """Report on files or folders, with no server and nothing kept."""
    startup.start_apart()
    from cachewatch.cli import analyze_report, loading
    from dashboard.advising import advice_for
    from dashboard.queries import Query

    project = startup.project_named("analyze")
    tally = loading.load(project, paths, conventions)
    query = Query(project)
    summary = query.summary(list(dict.fromkeys(group_by or (() if as_json else ("prompt", "model")))))
    result = {
        "totals": summary["totals"],
        "groups": summary["groups"],
        "findings": query.findings(),
        **vars(advice_for(query)),
        "rejected": [
            {"file": str(each.file), "line": each.line, "field": each.field, "message": each.message}
            for each in tally.rejections
        ],
        "rejected_count": tally.rejected,
    }
    if as_json:
        click.echo(msgspec.json.encode(result))
    if as_json or not tally.accepted:
        loading.report_problems(tally)
    else:
        days = [day["start"] for day in query.series("day") if day["calls"]]
        analyze_report.show(result, tally, (days[0], days[-1]) if days else None, project.zone)
