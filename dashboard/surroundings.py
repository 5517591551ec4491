"""The traffic, tasks and findings around some rollouts, loaded once for them all."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from analysis.core.blame.evidence import LINE, VARIANT
from analysis.core.pricing import PICO
from analysis.models import Finding
from dashboard import tables
from dashboard.deploy_log import Filters, Rollout
from dashboard.judgement import Judgement, Traffic, judge
from dashboard.queries import Query
from ingest.models import Project
from ingest.records import BUCKETS, DAY, HOUR, to_micros
from ingest.spans import Span

MIN_TASKS = 20  # completed, on each side of a change in cost per task
_at = pl.col("at")


class Shift(NamedTuple):
    before: float | None = None
    after: float | None = None


class Surroundings:
    def __init__(self, project: Project, rollouts: Sequence[Rollout], filters: Filters) -> None:
        self.project = project
        self._matches = Query(project, filters={key: filters[key] for key in LINE if key in filters}).matches
        times = [rollout.at for rollout in rollouts] or [DAY]
        # Whole days, with room for any time zone's hours, so that the cut is the same from one request to the next.
        self._span = Span(max(min(times) // DAY - 2, 0) * DAY, (max(times) // DAY + 3) * DAY)
        findings = project.findings.exclude(status=Finding.Status.WITHDRAWN).defer("evidence")
        self._findings = {(finding.line, to_micros(finding.started_at)): finding for finding in findings}
        self._named: dict[Hashable, pl.DataFrame | None] = {}

    def judge(self, rollout: Rollout) -> Judgement:
        hours = self._around(rollout)
        if hours is None:
            return judge(rollout, {}, self._findings)
        day_is_over = (_at.max() >= rollout.at + DAY - 2 * HOUR).alias("over")
        lines = (
            hours.with_columns(day_is_over)
            .group_by(LINE)
            .agg(
                pl.col("calls", "input").sum(),
                tagged=(pl.col("release") != "").any(),
                stopped=pl.col("over").first() & (_at.max() <= rollout.at),
            )
        )
        return judge(rollout, {row[:3]: Traffic(*row[3:]) for row in lines.iter_rows()}, self._findings)

    def previous(self, rollout: Rollout) -> str | None:
        """The name that served the most calls just before."""
        hours = self._around(rollout)
        if hours is None:
            return None
        others = hours.filter(_at <= rollout.at, ~pl.col(rollout.label).is_in(["", rollout.name]))
        names = others.group_by(rollout.label).agg(_at.max(), first=_at.min(), calls=pl.col("calls").sum())
        # A name first seen in the deploy's own hour may have come after it.
        ranked = names.sort(pl.col("first") <= rollout.at - HOUR, "at", "calls", rollout.label)
        return ranked[rollout.label][-1] if len(ranked) else None

    def task_cost(self, rollout: Rollout, previous: str | None, place: dict[str, str]) -> Shift:
        """Cost per completed task on the deploy, and on the one before it at the same mix of prompts."""
        key = (rollout.label, *place.items())
        if key not in self._named:
            self._named[key] = self._named_tasks(rollout.label, place)
        if (tasks := self._named[key]) is None:
            return Shift()
        name = pl.col(rollout.label)
        is_after = (name == rollout.name) & (_at > rollout.at - HOUR)
        is_before = (name == (previous or "")) & (_at <= rollout.at)
        sums = pl.col("tasks", "completed", "task_cost")
        both = (
            _near(tasks, rollout)
            .select("kind", sums * is_after, (sums * is_before).name.suffix("_before"))
            .group_by("kind")
            .sum()
            .filter(pl.col("tasks") > 0, pl.col("tasks_before") > 0)
        )
        if min(both["completed"].sum(), both["completed_before"].sum()) < MIN_TASKS:
            return Shift()
        weight = pl.col("tasks") / pl.col("tasks_before")
        costs = both.select(
            before=(weight * pl.col("task_cost_before")).sum() / (weight * pl.col("completed_before")).sum() / PICO,
            after=pl.col("task_cost").sum() / pl.col("completed").sum() / PICO,
        )
        return Shift(*costs.row(0))

    def _named_tasks(self, label: str, place: dict[str, str]) -> pl.DataFrame | None:
        """A task that ran across a deploy belongs to neither side."""
        if self._tasks is None:
            return None
        hours, members = self._tasks
        name = pl.col(label)
        sides = (
            members.filter(_in(place))
            .group_by("labels")
            .agg(name.first(), kind=pl.col("prompt").unique().hash().sum(), whole=name.n_unique() == 1)
            .filter("whole")
        )
        return hours.join(sides, on="labels", maintain_order="left").cast({pl.Int128: pl.Float64})

    def _around(self, rollout: Rollout) -> pl.DataFrame | None:
        if self._hours is None:
            return None
        hours = _near(self._hours, rollout)
        return hours.filter(_in(rollout.place)) if rollout.place else hours

    @cached_property
    def _hours(self) -> pl.DataFrame | None:
        hours = tables.cut(self.project, tables.CALLS["hour"], self._span)
        if hours is None:
            return None
        tokens = pl.sum_horizontal(bucket for bucket in BUCKETS if bucket != "output")
        sums = hours.lazy().filter(self._matches).group_by("at", *LINE, *VARIANT)
        return sums.agg(pl.col("calls").sum(), input=tokens.sum()).sort("at").collect()

    @cached_property
    def _tasks(self) -> tuple[pl.DataFrame, pl.DataFrame] | None:
        hours = tables.cut(self.project, tables.TASK_HOURS, self._span)
        if hours is None or hours.is_empty():
            return None
        return hours.filter(pl.col("priced_tasks") > 0).sort("at"), tables.label_sets(hours).filter(self._matches)


def _near(in_order: pl.DataFrame, rollout: Rollout) -> pl.DataFrame:
    first, last = in_order["at"].search_sorted(pl.Series([rollout.at - DAY, rollout.at + DAY]), "left")
    return in_order[first:last]


def _in(place: dict[str, str]) -> pl.Expr:
    return pl.all_horizontal(True, *(pl.col(label) == value for label, value in place.items()))
