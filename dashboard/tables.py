"""Cuts the analysis's sheets to a span of time, exactly: rollups where they fit it, single calls at its edges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

from analysis import sheets
from analysis.core import rollups, task_costs
from analysis.core.rollups import Grain
from ingest.models import Project
from ingest.spans import Span

_EVERY = slice(None)


@dataclass(frozen=True)
class Table:
    """A rollup: the sheet that holds it, if any does, and how to make it from a sheet of single calls or tasks."""

    sheet: str | None
    grain: Grain
    source: str
    make: Callable[..., pl.DataFrame]


CALLS: dict[Grain, Table] = {
    "minute": Table(None, "minute", "calls", rollups.roll_up),
    "hour": Table("hours", "hour", "calls", rollups.roll_up),
    "day": Table("days", "day", "calls", rollups.roll_up),
}
TENANTS = Table("tenants", "day", "calls", rollups.roll_up_tenants)
TASK_MINUTES = Table(None, "minute", "tasks", task_costs.roll_up)
TASK_HOURS = Table("task_hours", "hour", "tasks", task_costs.roll_up)


def cut(project: Project, table: Table, span: Span) -> pl.DataFrame | None:
    """None when no block overlaps the span."""
    return sheets.despite_jobs(partial(_cut, project, table, span))


def rows(project: Project, sheet: str, span: Span, keep: pl.Expr, blocks: slice = _EVERY) -> pl.DataFrame | None:
    """Single calls or tasks, filtered a block at a time. `blocks` picks among those that overlap the span."""

    def read() -> pl.DataFrame | None:
        entries = sheets.listing(project, sheet, span)[blocks]
        found = [sheets.load([entry])[0].filter(during(span), keep) for entry in entries]
        return pl.concat(found) if found else None

    return sheets.despite_jobs(read)


def during(span: Span) -> pl.Expr:
    return pl.col("at").is_between(span.start, span.end, closed="left")


def _cut(project: Project, table: Table, span: Span) -> pl.DataFrame | None:
    zone = project.time_zone
    entries = sheets.listing(project, table.sheet, span) if table.sheet else _sources(project, table, span)
    whole = [entry for entry in entries if table.sheet and entry.is_within(span)]
    parts = sheets.load(whole)
    for entry in entries:
        if table.sheet and entry.is_within(span):
            continue
        inside = Span(max(span.start, entry.start), min(span.end, entry.end))
        sources = _sources(project, table, inside)
        for source in sources:
            make = partial(_make, table, source, inside, zone)
            parts.append(sheets.derived((source.checksum, table, inside, zone), make))
        if not sources:
            parts.append(sheets.load([entry])[0].filter(during(inside)))
    return pl.concat(parts) if parts else None


def _sources(project: Project, table: Table, span: Span) -> list[sheets.Entry]:
    return calls_or_summaries(project, span) if table.source == "calls" else sheets.listing(project, table.source, span)


def calls_or_summaries(project: Project, span: Span) -> list[sheets.Entry]:
    """Past a project's retention, quarter-hourly summaries stand in for single calls."""
    summaries = (
        sheets.listing(project, "priced_summary", span) if project.retention_days or project.retired_until else []
    )
    return summaries + sheets.listing(project, "calls", span)


def _make(table: Table, source: sheets.Entry, span: Span, zone: str) -> pl.DataFrame:
    return table.make(sheets.load([source])[0].filter(during(span)), table.grain, zone)
