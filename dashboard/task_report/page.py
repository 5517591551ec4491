"""Gathers what the tasks page shows."""

from dataclasses import replace

import polars as pl

from analysis.core import rollups, task_costs
from analysis.core.rollups import Figures
from dashboard import charts, exports, figures, tables
from dashboard.metrics import METRICS
from dashboard.scope import VERSION_LABELS, Built, Scope
from dashboard.selection import choice
from dashboard.task_report.costliest import costliest
from ingest.records import to_datetime

_SPREADS = tables.Table("task_spread", "day", "tasks", task_costs.spread)
_COSTLIEST = 20
_VERSIONS_SHOWN = 20
_FIGURES = tuple(task_costs.figures(None))
_TASK_COLUMNS = ("task", "outcome", "cost_usd", "calls", "last_call_at", "prompts")
_METRIC = replace(METRICS["cost_per_completed_task_usd"], title="Cost per completed task")


def build(scope: Scope) -> Built:
    query = scope.query
    tasks = query.tasks([], scope.interval)
    tasks = pl.DataFrame(schema={"labels": pl.Categorical}) if tasks is None else tasks
    sets = tables.label_sets(tasks).filter(query.matches)
    default = "release" if (sets["release"] != "").any() else "prompt_version"
    by = choice(scope.parameters, "by", list(VERSION_LABELS), default=default)
    keys = ["prompt", by] if by == "prompt_version" else [by]
    page: Figures = {"controls": scope.controls(), "by": by, "by_choices": scope.segments("by", VERSION_LABELS, by)}
    series, versions, dearest = [], [], []
    if not tasks.is_empty():
        spreads = tables.cut(scope.project, _SPREADS, query.span)
        if spreads is not None:
            spreads = spreads.join(sets, on="labels", how="semi") if query.filters else spreads
            dearest = costliest(query, spreads, _COSTLIEST)
        series, versions = _series(scope, tasks), _versions(tasks, sets, keys)
        page |= {
            "totals": _figures(figures.sums_by(tasks, [], task_costs.SUMS)[()]) | task_costs.percentiles(spreads),
            "chart": charts.time_chart(scope.period, _METRIC, scope.interval, series, query.deploys()),
            "versions": [row | {"url": _narrowed(scope, row, keys)} for row in versions[:_VERSIONS_SHOWN]],
            "versions_left_out": max(len(versions) - _VERSIONS_SHOWN, 0),
            "costliest": [
                row | {"links": [(name, scope.url("prompt", prompt=[name])) for name in row["prompts"]]}
                for row in dearest
            ],
            "is_retired": query.span.start < scope.project.retired_until,
        }
    return page, {
        "task-series": lambda: exports.Table(("start", *_FIGURES), series),
        "task-versions": lambda: exports.Table((*keys, *_FIGURES), versions),
        "costliest-tasks": lambda: exports.Table(_TASK_COLUMNS, dearest),
    }


def _figures(sums: dict[str, int]) -> Figures:
    def share(name: str) -> float | None:
        return sums[name] / sums["task_cost"] if sums["task_cost"] else None

    return task_costs.figures(sums) | {
        "tasks_unfinished": sums["tasks"] - sums["completed"] - sums["failed"],
        "tasks_unpriced": sums["tasks"] - sums["priced_tasks"],
        "completed_share": sums["completed"] / sums["tasks"],
        "failed_share": share("failed_cost"),
        "unfinished_share": share("unfinished_cost"),
    }


def _series(scope: Scope, tasks: pl.DataFrame) -> list[Figures]:
    """The chart tells quiet stretches by their calls."""
    query, step = scope.query, rollups.floor_time(pl.col("at"), scope.interval, scope.project.time_zone)
    calls = tables.summed(scope.project, tables.CALLS[scope.interval], query.span, query.filters, ["at"])
    counts = figures.sums_by(calls, ["at"], ["calls"])
    hours = tasks.group_by("at").agg(pl.col(task_costs.SUMS).sum())
    sums = figures.sums_by(hours.with_columns(step), ["at"], task_costs.SUMS)
    return [
        {"start": to_datetime(key[0]), **counts.get(key, {"calls": 0}), **_figures(sums[key])} for key in sorted(sums)
    ]


def _versions(tasks: pl.DataFrame, sets: pl.DataFrame, keys: list[str]) -> list[Figures]:
    """The newest first. A task counts whole under each version that it used."""
    totals = [pl.col(task_costs.SUMS).sum(), pl.col("at").min()]
    members = tasks.group_by("labels").agg(totals).join(sets.select("labels", *keys).unique(), on="labels")
    rows = members.group_by(keys).agg(totals).with_columns(pl.col(keys).cast(pl.String))
    return [
        {key: row[key] for key in keys} | {"name": row[keys[-1]]} | _figures(row)
        for row in rows.sort("at", "tasks", *keys, descending=True).iter_rows(named=True)
    ]


def _narrowed(scope: Scope, row: Figures, keys: list[str]) -> str:
    return scope.url("tasks", by=keys[-1:], **{key: [row[key]] for key in keys})
