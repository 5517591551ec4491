"""Advice for a query's calls, for pages, reports, the API and the command line alike."""

from functools import partial

import polars as pl

from analysis import sheets
from analysis.core import rollups
from analysis.core.advice.advise import Advice, Excused, advise
from dashboard.queries import Query
from ingest.records import HOUR, to_micros
from ingest.spans import ALWAYS


def advice_for(query: Query) -> Advice:
    """It goes by whole days: those of the project that the range touches."""
    signs, crossings = (sheets.despite_jobs(partial(_days, query, name)) for name in ("replay", "crossings"))
    if signs is None or crossings is None or signs.is_empty():
        return Advice()
    faults = Query(query.project, query.start, query.end).finding_rows().filter(expected_at=None)
    excused = [
        Excused(
            fault.environment,
            fault.prompt,
            to_micros(fault.started_at),
            to_micros(fault.ended_at) if fault.ended_at else ALWAYS.end,
        )
        for fault in faults.only("environment", "prompt", "started_at", "ended_at")
    ]
    return advise(signs, crossings, excused)


def _days(query: Query, name: str) -> pl.DataFrame | None:
    span = query.span
    first = pl.select(rollups.floor_time(pl.lit(span.start), "day", query.project.time_zone)).item()
    rows = sheets.read(query.project, name, span._replace(start=max(first, 0), end=span.end + 25 * HOUR))
    return None if rows is None else rows.filter(pl.col("at").is_between(first, span.end, closed="left"), query.matches)
