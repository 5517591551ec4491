"""Gathers what the conversation page and its search form show."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import polars as pl
from django.http import QueryDict
from django.urls import reverse

from analysis.core.blame.evidence import LINE
from analysis.core.verdicts import WASTEFUL
from analysis.models import Finding
from dashboard import queries
from dashboard.controls import controls
from dashboard.conversations import search, turns
from dashboard.periods import period_of
from dashboard.selection import BadParameter, parse_selection
from ingest.models import Project
from ingest.records import to_datetime, to_micros
from ingest.spans import Span

_MAPPED_FROM = 20  # calls


def url(project: Project, name: str, at: int) -> str:
    return f"{reverse('conversation', args=[project.slug])}?{urlencode({'id': name, 'at': at})}"


def parse_time(parameters: QueryDict) -> int | None:
    text = parameters.get("at")
    if text and not re.fullmatch(r"[0-9]{1,17}", text):
        raise BadParameter("at", "Give a time in epoch microseconds, or leave it out.")
    return int(text) if text else None


def search_range(project: Project, parameters: QueryDict, now: datetime) -> tuple[Span, dict[str, Any]]:
    """Where to look for an id, and the range picker. An id is looked for under every label."""
    selection = parse_selection(parameters, project.zone, now)
    period = period_of(selection, queries.extent(project) or (now, now), project.zone, now)
    ends = [("from", period.start.isoformat()), ("to", period.end.isoformat())]
    chosen = [("range", period.preset)] if period.preset else ends
    picker = {**controls(parameters, selection, period), "filters": [], "range": chosen}
    return Span(to_micros(period.start), to_micros(period.end)), picker


def build(project: Project, name: str, at: int) -> dict[str, Any] | None:
    stretch = search.around(project, name, at)
    if stretch is None:
        return None
    calls, rows = stretch.calls, turns.describe(stretch.calls, project.time_zone)
    counted = calls.filter(pl.col("verdict") != "unreported")
    size = counted["input"].sum()
    priced = [row for row in rows if row["cost_usd"] is not None]
    broken = [row for row in rows if row["broken"]]
    return {
        "name": name,
        "turns": rows,
        "sections": list(turns.fold(rows)),
        "mapped": len(rows) >= _MAPPED_FROM,
        "broken": broken,
        "labels": {label: sorted(set(calls[label]) - {""}) for label in (*LINE, "model")},
        "several_prompts": calls["prompt"].n_unique() > 1,
        "hit_rate": int(counted["cache_read"].sum()) / int(size) if size else None,
        "cost_usd": sum(row["cost_usd"] for row in priced) if priced else None,
        "waste_usd": sum(row["waste_usd"] or 0 for row in priced if row["verdict"] in WASTEFUL)
        if priced and size
        else None,
        "unpriced": len(rows) - len(priced),
        "findings": _findings(project, calls),
        "earlier_url": None if stretch.earlier is None else url(project, name, stretch.earlier),
        "later_url": None if stretch.later is None else url(project, name, max(stretch.later, at + 1)),
    }


def _findings(project: Project, calls: pl.DataFrame) -> list[Finding]:
    """Those of its prompts while it ran."""
    query = queries.Query(project, to_datetime(calls["at"][0]), to_datetime(calls["at"][-1] + 1))
    lines = set(calls.select(LINE).iter_rows())
    return [row for row in query.finding_rows() if (row.environment, row.service, row.prompt) in lines]
