"""Gathers what the overview shows."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.http import QueryDict

from analysis.core.rollups import Grain
from dashboard import bill, breakdowns, charts, formats
from dashboard.controls import controls
from dashboard.findings.page import cards
from dashboard.links import link
from dashboard.metrics import METRICS, Figures, Metric
from dashboard.periods import STEPS, Period, period_of
from dashboard.selection import choice, parse_selection
from ingest.models import Project

_FINDINGS_SHOWN = 3


def build(project: Project, parameters: QueryDict, extent: tuple[datetime, datetime], now: datetime) -> dict[str, Any]:
    selection = parse_selection(parameters, project.zone, now)
    period = period_of(selection, extent, project.zone, now)
    metric = METRICS[choice(parameters, "figure", list(METRICS), default="hit_rate")]
    interval = interval_of(parameters, period)
    query = replace(selection, start=period.start, end=period.end).query(project)
    previous = query.previous()
    totals, before = query.totals(), previous.totals()
    findings = cards(project, query.findings(), now)
    shown = [finding for finding in findings if not finding["expected"]]
    shown = sorted(shown, key=lambda finding: not finding["is_urgent"])[:_FINDINGS_SHOWN]
    sums_compare = previous.is_covered_since(extent[0])
    series = query.series(interval)
    return {
        "controls": controls(parameters, selection, period),
        "findings": shown,
        "more_findings": [finding for finding in findings if finding not in shown],
        "totals": totals,
        "tiles": [_tile(each, totals, before, sums_compare, parameters) for each in METRICS.values()],
        "bill": bill.explain(query, previous) if sums_compare else None,
        "compared_with": formats.span(previous.start or period.start, period.start, project.zone),
        "metric": metric,
        "interval": interval,
        "intervals": [(name, link(parameters, {"interval": [name]})) for name in STEPS if name in period.intervals],
        "chart": charts.time_chart(period, metric, interval, series, query.deploys()),
        "cards": breakdowns.label_cards(query, parameters),
        "verdicts": breakdowns.verdict_rows(totals),
        "folded": query.folded(),
    }


def interval_of(parameters: QueryDict, period: Period) -> Grain:
    asked = choice(parameters, "interval", list(STEPS), default=period.intervals[0])
    # The default period grows with the project's history, and can outgrow the step in a saved link.
    return asked if asked in period.intervals else period.intervals[0]


def _tile(
    metric: Metric, totals: Figures, before: Figures, sums_compare: bool, parameters: QueryDict
) -> dict[str, Any]:
    return {
        "metric": metric,
        "value": metric.unit.show(metric.of(totals)),
        "known": metric.of(totals) is not None,
        "before": metric.unit.show(metric.of(before)),
        "change": metric.change(totals, before) if sums_compare or not metric.adds_up else None,
        "url": link(parameters, {"figure": [metric.key]}),
    }
