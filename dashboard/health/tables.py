"""The Health page's tables as CSV, with all their rows."""

import sys

from analysis.core.health import SENDER
from analysis.core.twins import OTHER_SENDER
from dashboard.exports import Table, Tables
from dashboard.health.report import Report
from ingest.models import Project
from ingest.records import to_datetime
from ingest.spans import ALWAYS


def tables(project: Project) -> Tables:
    report = Report(project, max_rows=sys.maxsize)
    gap = (*SENDER, "lacking", "calls", "last")
    return {
        "sources": lambda: Table((*SENDER, "calls", "last"), report.senders),
        "doubled": lambda: Table((*SENDER, *OTHER_SENDER, "pairs", "cost", "first", "last"), report.doubled),
        "rejected": lambda: Table(("source", "reason", "count", "last"), report.rejected),
        "unpriced": lambda: Table(("provider", "model", "lacking", "last"), report.unpriced),
        "unreported": lambda: Table(gap, report.unreported),
        "untimed": lambda: Table(gap, report.untimed),
        "tags": lambda: Table(("name", "share"), report.tags),
        "purges": lambda: _purges(project),
    }


def _purges(project: Project) -> Table:
    rows = [
        {**purge, **{end: None if purge[end] in ALWAYS else to_datetime(purge[end]) for end in ("start", "end")}}
        for purge in map(vars, project.purges.order_by("-pk"))
    ]
    return Table((*SENDER, "start", "end", "asked_by", "asked_at", "finished_at", "removed"), rows)
