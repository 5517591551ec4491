"""Gathers what the advice page, and its summary on the overview, show."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.http import QueryDict

from analysis.core.advice.advise import LEAST_A_MONTH, Advice
from analysis.core.advice.proposals import LEAST_SHARE
from dashboard.advice import rows, what_if
from dashboard.advising import advice_for
from dashboard.api import advice_schema
from dashboard.controls import controls
from dashboard.exports import Table, Tables
from dashboard.periods import Period, period_of
from dashboard.pickers import pickers
from dashboard.queries import Query
from dashboard.selection import Selection, parse_selection, preset_range
from ingest.models import Project

_SHOWN = 50
_DEFAULT = "30d"
_QUIET_AFTER = timedelta(days=7)

Extent = tuple[datetime, datetime]


def build(project: Project, parameters: QueryDict, extent: Extent, now: datetime) -> tuple[dict[str, Any], Tables]:
    selection, period = _chosen(project, parameters, extent, now)
    query = selection.query(project)
    found = advice_for(query)
    broken = set(query.finding_rows().filter(expected_at=None).values_list("environment", "prompt"))
    items, subjects = rows.ranked(found.advice), what_if.by_subject(found, broken)
    page = {
        "controls": controls(parameters, selection, period),
        "pickers": pickers(parameters, _choices(replace(query, filters={}))),
        "items": items[:_SHOWN],
        "more_items": len(items[_SHOWN:]),
        "count": len(items),
        "total": rows.total(items),
        "realised": found.realised,
        "policies": what_if.POLICIES,
        "subjects": subjects[:_SHOWN],
        "more_subjects": len(subjects[_SHOWN:]),
        "has_unknowns": any(row["input_cost_usd"] is None for row in found.what_if),
        "totals": query.totals(),
        "has_findings": bool(broken),
        "least_share": LEAST_SHARE,
        "least_a_month": LEAST_A_MONTH,
    }
    return page, _tables(found)


def summary(project: Project, parameters: QueryDict, extent: Extent, now: datetime) -> dict[str, Any]:
    selection, period = _chosen(project, parameters, extent, now)
    return {"period": period, **rows.top(advice_for(selection.query(project)).advice)}


def _chosen(project: Project, parameters: QueryDict, extent: Extent, now: datetime) -> tuple[Selection, Period]:
    """By default the last 30 days, or the last 30 that had calls once they have stopped."""
    selection = parse_selection(parameters, project.zone, now)
    if not (selection.start or selection.end or selection.preset) and now - extent[1] <= _QUIET_AFTER:
        selection = Selection(*preset_range(_DEFAULT, now.astimezone(project.zone)), selection.filters, _DEFAULT)
    period = period_of(selection, extent, project.zone, now)
    return replace(selection, start=period.start, end=period.end), period


def _choices(query: Query) -> dict[str, Any]:
    days = query.days
    return {} if days is None else {label: days[label].unique() for label in ("environment", "service", "prompt")}


def _tables(found: Advice) -> Tables:
    fields = advice_schema.Advice().fields

    def table(name: str, found: Sequence[rows.Row]) -> Table:
        return Table(list(fields[name].child.fields), found)  # type: ignore[attr-defined]

    return {
        "advice": lambda: table("advice", found.advice),
        "what-if": lambda: table("what_if", found.what_if),
        "realised": lambda: table("realised", found.realised),
    }
