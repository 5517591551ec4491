"""Gathers what a finding's page shows."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

import polars as pl
from django.urls import reverse

from analysis.core.blame.evidence import LINE
from analysis.core.blame.explain import LAYER_NAMES
from analysis.models import Finding
from dashboard import formats, wording
from dashboard.charts.reads import reads_chart
from dashboard.conversations import turns
from dashboard.conversations.page import url as conversation_url
from dashboard.exports import Table
from dashboard.findings import examples, remedies
from dashboard.queries import Query, finding_fields
from ingest.models import Project
from ingest.records import to_datetime

_SIDES = {
    "hit_rate": ("Hit rate", formats.percent),
    "no_read_share": ("Calls that read nothing", formats.percent),
    "input_per_call": ("Input tokens per call", formats.count),
    "read_per_call": ("Read per call", formats.count),
    "written_per_call": ("Written per call", formats.count),
    "input_cost_per_call_usd": ("Input cost per call", formats.money),
    "calls": ("Calls compared", formats.count),
}
_CACHE_FIGURES = ("hit_rate", "no_read_share", "read_per_call", "written_per_call")
_DAY = timedelta(days=1)
_PREVIEWED = 24  # calls of an example conversation


def cards(project: Project, findings: Iterable[wording.Finding], now: datetime) -> list[dict[str, Any]]:
    """For templates/parts/finding.html."""
    return [
        wording.describe(finding, project.zone, now) | {"url": reverse("finding", args=[project.slug, finding["id"]])}
        for finding in findings
    ]


def build(finding: Finding, now: datetime) -> dict[str, Any]:
    project, calls = finding.project, examples.sample(finding)
    provider, model = ("", "") if calls is None else _main_model(calls)
    steps = remedies.steps(finding.cause, finding.layer, provider, model)
    return {
        "finding": wording.describe(finding_fields(finding), project.zone, now),
        "sides": [(_SIDES[key][0], *map(_SIDES[key][1], values)) for key, *values in _sides(finding)],
        "points": finding.evidence.get("points", []),
        "chart": reads_chart(finding, project.zone),
        "layer": LAYER_NAMES.get(finding.layer),
        "wants_fingerprints": finding.cause in ("prefix_changes", "history_rewritten", "unknown"),
        "steps": [step.split("`") for step in steps],
        "model": model,
        "deploy": _deploy(finding),
        "overview_url": _overview_url(finding),
        **({} if calls is None else _examples(project, calls)),
    }


def _main_model(calls: pl.DataFrame) -> tuple[str, str]:
    models = calls.group_by("provider", "model").agg(pl.col("struck").sum(), pl.len())
    return models.sort("struck", "len", "provider", "model").row(-1)[:2]


def table(findings: list[dict[str, Any]]) -> Table:
    return Table(list(finding_fields(Finding())), findings)


def sides_table(finding: Finding) -> Table:
    columns = ("figure", "before", "after")
    return Table(columns, [dict(zip(columns, row, strict=True)) for row in _sides(finding)])


def _sides(finding: Finding) -> list[tuple[str, float | None, float | None]]:
    before, after = finding.evidence.get("before"), finding.evidence.get("after")
    if not before or not after:
        return []
    if finding.cause == "counters_missing":
        after = after | dict.fromkeys(_CACHE_FIGURES)
    return [(key, before.get(key), after.get(key)) for key in _SIDES]


def _deploy(finding: Finding) -> dict[str, Any] | None:
    """The rollout of the guilty name that is nearest to the fault's start."""
    if not finding.deploy:
        return None
    line = {label: [getattr(finding, label)] for label in LINE}
    nearby = Query(finding.project, finding.started_at - 4 * _DAY, finding.started_at + timedelta(hours=1), line)
    named = [deploy for deploy in nearby.deploys() if deploy["name"] == finding.deploy]
    return min(named, key=lambda deploy: abs(deploy["at"] - finding.started_at), default=None)


def _overview_url(finding: Finding) -> str:
    zone = finding.project.zone
    days = {
        "from": finding.started_at - _DAY,
        "to": (finding.ended_at or finding.last_seen_at) + _DAY,
    }
    parameters = {name: moment.astimezone(zone).date().isoformat() for name, moment in days.items()}
    parameters |= {label: getattr(finding, label) for label in LINE if getattr(finding, label) or label == "prompt"}
    return f"{reverse('overview', args=[finding.project.slug])}?{urlencode(parameters)}"


def _examples(project: Project, calls: pl.DataFrame) -> dict[str, Any]:
    found = []
    for row in examples.conversations(calls).iter_rows(named=True):
        own = calls.filter(pl.col("conversation") == row["conversation"])
        first = max(own["at"].search_sorted(row["at"], "left") - _PREVIEWED // 3, 0)
        found.append(
            {
                "name": row["conversation"],
                "url": conversation_url(project, row["conversation"], row["at"]),
                "started": to_datetime(row["at"]),
                "turns": turns.describe(own.slice(first, _PREVIEWED), project.time_zone),
            }
        )
    single = examples.single_calls(calls)
    if found or single.is_empty():
        return {"conversations": found}
    return {"example_calls": turns.describe(single, project.time_zone, in_conversation=False)}
