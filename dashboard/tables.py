"""Cuts the analysis's sheets to a span of time, exactly: rollups where they fit it, single calls at its edges."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import polars as pl
from django.utils import timezone

from analysis import sheets
from analysis.core import rollups, task_costs
from analysis.core.rollups import Grain
from ingest.models import Project
from ingest.records import HOUR, LABELS, to_micros
from ingest.spans import Span, period_of

_EVERY = slice(None)
_LATEST = 2

Filters = Mapping[str, Sequence[str]]


class Part(NamedTuple):
    start: int
    key: Hashable  # equal only for equal rows
    read: Callable[[], pl.DataFrame]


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
TENANTS_BY_ANY_LABEL = Table(None, "day", "calls", partial(rollups.roll_up_tenants, labels=LABELS))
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


def summed(project: Project, table: Table, span: Span, filters: Filters, keys: Sequence[str]) -> pl.DataFrame | None:
    """The matching calls added up by some keys. A key can repeat: once for the older sheets, once for the latest."""

    def add_up(parts: list[Part]) -> pl.DataFrame:
        rows = [part.read().filter(matching(filters)) for part in parts]
        return rollups.add_up(pl.concat(rows), keys)

    def read() -> pl.DataFrame | None:
        parts = _parts(project, table, span)
        # New calls change only the latest blocks, and new blocks only the last period, so earlier sums are kept.
        recent = period_of(to_micros(timezone.now()) - HOUR).start
        settled = sum(part.start < recent for part in parts[:-_LATEST])
        sums = [
            sheets.derived((tuple(part.key for part in some), repr(filters), tuple(keys)), partial(add_up, some))
            for some in (parts[:settled], parts[settled:-_LATEST], parts[-_LATEST:])
            if some
        ]
        return pl.concat(sums) if sums else None

    return sheets.despite_jobs(read)


def label_sets(tasks: pl.DataFrame) -> pl.DataFrame:
    """The sets of labels that these tasks used, which seldom change between requests."""
    used = tasks["labels"].unique()
    return sheets.derived(("label sets", len(used), used.hash().sum()), partial(task_costs.label_sets, used))


def matching(filters: Filters) -> pl.Expr:
    return pl.all_horizontal(True, *(pl.col(label).is_in(list(values)) for label, values in filters.items()))


def _cut(project: Project, table: Table, span: Span) -> pl.DataFrame | None:
    parts = [part.read() for part in _parts(project, table, span)]
    return pl.concat(parts) if parts else None


def _parts(project: Project, table: Table, span: Span) -> list[Part]:
    zone, parts = project.time_zone, []
    for entry in sheets.fewest(project, table.sheet, span) if table.sheet else _sources(project, table, span):
        inside = Span(max(span.start, entry.start), min(span.end, entry.end))
        if table.sheet and (inside == (entry.start, entry.end) or _ends_early(project, table, entry, inside)):
            parts.append(Part(entry.start, entry.checksum, partial(_load, entry, None)))
        elif table.sheet and _fits(table, entry, inside, zone):
            parts.append(Part(entry.start, (entry.checksum, inside), partial(_load, entry, inside)))
        elif sources := _sources(project, table, inside) if table.sheet else [entry]:
            for source in sources:
                key = (source.checksum, table, inside, zone)
                parts.append(
                    Part(entry.start, key, partial(sheets.derived, key, partial(_make, table, source, inside, zone)))
                )
        else:
            parts.append(Part(entry.start, (entry.checksum, inside), partial(_load, entry, inside)))
    return parts


def _ends_early(project: Project, table: Table, entry: sheets.Entry, inside: Span) -> bool:
    """The newest block reaches into the future, but its calls seldom do."""
    if table.source != "calls" or table.grain == "hour" or inside.start > entry.start:
        return False
    hours = sheets.read(project, "hours", inside)
    return hours is not None and bool((hours["at"] + HOUR <= inside.end).all())


def _fits(table: Table, entry: sheets.Entry, inside: Span, zone: str) -> bool:
    """Whether the span's ends fall between the rollup's rows."""
    if table.make is rollups.roll_up_tenants:
        return False
    cuts = pl.Series([edge for edge in inside if edge not in (entry.start, entry.end)])
    return bool(pl.select(rollups.floor_time(pl.lit(cuts), table.grain, zone) == cuts).to_series().all())


def _load(entry: sheets.Entry, span: Span | None) -> pl.DataFrame:
    (rows,) = sheets.load([entry])
    if span is None or "at" not in rows.columns:
        return rows
    # A row is timed by the start of its day or hour, which may lie before its block.
    return rows.filter(during(span if span.start > entry.start else Span(0, span.end)))


def _sources(project: Project, table: Table, span: Span) -> list[sheets.Entry]:
    return calls_or_summaries(project, span) if table.source == "calls" else sheets.listing(project, table.source, span)


def calls_or_summaries(project: Project, span: Span) -> list[sheets.Entry]:
    """Past a project's retention, quarter-hourly summaries stand in for single calls."""
    summaries = (
        sheets.listing(project, "priced_summary", span) if project.retention_days or project.retired_until else []
    )
    return summaries + sheets.listing(project, "calls", span)


def _make(table: Table, source: sheets.Entry, span: Span, zone: str) -> pl.DataFrame:
    return table.make(next(sheets.stream([source])).filter(during(span)), table.grain, zone)
