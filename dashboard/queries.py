"""The one query layer under pages, the read API and the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from functools import cached_property
from typing import Any

import polars as pl
from dateutil.relativedelta import relativedelta
from django.db.models import QuerySet

from analysis import pipeline, sheets
from analysis.core import rollups
from analysis.core.blame.evidence import LINE, VARIANT
from analysis.core.rollups import Figures, Grain
from analysis.models import Finding
from dashboard import deploy_log, figures, tables
from ingest.models import Project
from ingest.records import HOUR, to_datetime, to_micros
from ingest.spans import ALWAYS, Span

MINUTE_SERIES_REACH = 6 * HOUR
_FINDING_FIELDS = (
    *("status", "kind", *LINE, "deploy", *VARIANT, "cause", "layer", "started_at", "ended_at", "last_seen_at"),
    *("fixed_by", "hit_rate_before", "hit_rate_after", "extra_cost_usd", "extra_cost_per_day_usd", "explanation"),
    *("expected_at", "expected_note"),
)


def is_pending(project: Project) -> bool:
    return pipeline.with_pending_work().filter(pk=project.pk).exists()


def extent(project: Project) -> tuple[datetime, datetime] | None:
    """When the first and the last analysed call started."""

    def outer_calls() -> pl.DataFrame | None:
        entries = [entry for entry in tables.calls_or_summaries(project, ALWAYS) if entry.rows]
        return pl.concat(sheets.prepared(entries[end], _outer_times) for end in (0, -1)) if entries else None

    calls = sheets.despite_jobs(outer_calls)
    return None if calls is None else (to_datetime(calls["at"][0]), to_datetime(calls["at"][-1]))


def _outer_times(calls: pl.DataFrame) -> pl.DataFrame:
    return calls.select(pl.col("at").gather([0, -1]))


def finding_fields(finding: Finding) -> dict[str, Any]:
    values = {name: getattr(finding, name) for name in _FINDING_FIELDS}
    values["expected"] = finding.expected_at is not None
    return {"id": finding.key} | {name: None if value == "" else value for name, value in values.items()}


@dataclass(frozen=True)
class Query:
    """A project's calls from `start` up to `end`, with any of the given values for each filtered label."""

    project: Project
    start: datetime | None = None
    end: datetime | None = None
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def span(self) -> Span:
        return Span(
            to_micros(self.start) if self.start else ALWAYS.start, to_micros(self.end) if self.end else ALWAYS.end
        )

    @property
    def matches(self) -> pl.Expr:
        return tables.matching(self.filters)

    def previous(self) -> "Query":
        """The period just before: a month for a calendar month, else as long a one on the project's clock."""
        if self.start is None or self.end is None:
            raise ValueError("Only a range with both ends has a previous period.")
        start, end = (moment.astimezone(self.project.zone) for moment in (self.start, self.end))
        if start.time() != time():
            earlier = self.start - (self.end - self.start)
        elif start.day == 1 and end == start + relativedelta(months=1):
            earlier = start - relativedelta(months=1)
        else:
            earlier = start - (end - start)
        return replace(self, start=earlier.astimezone(UTC), end=self.start)

    def is_covered_since(self, first_call: datetime | None) -> bool:
        """A sum over a period that began well before the first call would make any change look like growth."""
        start, end = self.span
        return first_call is not None and to_micros(first_call) <= start + (end - start) / 10

    def totals(self) -> Figures:
        return figures.by_key(self._summed("day", []), self.tasks([], "day"), [])[()]

    def groups(self, labels: Sequence[str]) -> list[Figures]:
        labels = list(dict.fromkeys(labels))
        if "tenant" in labels:
            sums = figures.sums_by(self._tenants(labels), labels, rollups.BRIEF)
            found = {key: rollups.brief_figures(values) for key, values in sums.items()}
        else:
            found = figures.by_key(self._summed("day", labels), self.tasks(labels, "day"), labels)
        rows = [{"labels": _named(labels, key), **found[key]} for key in sorted(found)]
        return sorted(rows, key=figures.costliest_first)

    def breakdown(self, label: str, limit: int) -> list[Figures]:
        rollup = self._tenants([label]) if label == "tenant" else self.days
        if rollup is None:
            return []
        summed = rollup.group_by(label).agg(pl.col(rollups.BRIEF).sum())
        top = summed.sort("cost", "calls", pl.col(label).cast(pl.String), descending=[True, True, False]).head(limit)
        return [{"name": sums[label], **rollups.brief_figures(sums)} for sums in top.iter_rows(named=True)]

    def series(self, interval: Grain, labels: Sequence[str] = ()) -> list[Figures]:
        if interval == "minute" and self.span.end - self.span.start > MINUTE_SERIES_REACH:
            raise ValueError("A series by minute needs a range of at most 6 hours.")
        keys = ["at", *dict.fromkeys(labels)]
        calls = self._summed(interval, keys)
        found = figures.by_key(calls, self.tasks(keys, interval), keys)
        zone = self.project.zone
        return [
            {"start": to_datetime(key[0]).astimezone(zone), "labels": _named(keys[1:], key[1:]), **found[key]}
            for key in sorted(found)
        ]

    def summary(self, group_by: Sequence[str] = ()) -> dict[str, Any]:
        # Asked first: figures read after "not pending" are complete.
        pending = is_pending(self.project)
        return {"pending": pending, "totals": self.totals(), "groups": self.groups(group_by) if group_by else []}

    def findings(self) -> list[dict[str, Any]]:
        return [finding_fields(finding) for finding in sorted(self.finding_rows().defer("evidence"), key=_urgency)]

    def finding_rows(self) -> QuerySet[Finding]:
        rows = self.project.findings.exclude(status=Finding.Status.WITHDRAWN)
        if self.start:
            rows = rows.exclude(ended_at__lt=self.start)
        if self.end:
            rows = rows.filter(started_at__lt=self.end)
        rows = rows.filter(**{f"{label}__in": values for label, values in self.filters.items() if label in LINE})
        if all(label in LINE for label in self.filters):
            return rows
        # Other labels choose the findings of the prompts that they match, while they matched.
        hours = self.table(tables.CALLS["hour"])
        if hours is None:
            return rows.none()
        seen = hours.group_by(LINE).agg(first=pl.col("at").min(), last=pl.col("at").max() + HOUR)
        times = {tuple(line): (first, last) for *line, first, last in seen.iter_rows()}
        kept = []
        for pk, *line, started_at, last_seen_at in rows.values_list("pk", *LINE, "started_at", "last_seen_at"):
            first, last = times.get(tuple(line), (0, 0))
            if first <= to_micros(last_seen_at) and to_micros(started_at) < last:
                kept.append(pk)
        return rows.filter(pk__in=kept)

    def deploys(self) -> list[dict[str, Any]]:
        """A deploy is not shown as guilty once all of its findings are marked as expected."""
        findings = self.project.findings.exclude(status=Finding.Status.WITHDRAWN).values_list("line", "deploy")
        excused = set(findings.filter(expected_at__isnull=False)) - set(findings.filter(expected_at__isnull=True))
        return [
            deploy.marker()
            | {
                "guilty": any(
                    each.verdict == "fail" and (each.line, each.name) not in excused for each in deploy.rulings
                )
            }
            for deploy in deploy_log.deploys(self.project, self.span, self.filters)
        ]

    def folded(self) -> list[str]:
        days = tables.cut(self.project, tables.CALLS["day"], self.span) if self.filters else self.days
        return [] if days is None else [label for label in rollups.FOLDED if (days[label] == rollups.OTHER).any()]

    def table(self, table: tables.Table) -> pl.DataFrame | None:
        rollup = tables.cut(self.project, table, self.span)
        return rollup.filter(self.matches) if rollup is not None and self.filters else rollup

    @cached_property
    def days(self) -> pl.DataFrame | None:
        return self.table(tables.CALLS["day"])

    def _summed(self, grain: Grain, keys: Sequence[str]) -> pl.DataFrame | None:
        return tables.summed(self.project, tables.CALLS[grain], self.span, self.filters, keys)

    def _tenants(self, keys: Sequence[str]) -> pl.DataFrame | None:
        if {*self.filters, *keys} <= {*rollups.TENANT_LABELS, "tenant"}:
            return tables.summed(self.project, tables.TENANTS, self.span, self.filters, keys)
        # This goes through single calls, so only through the hours that hold a match.
        hours = self._summed("hour", ["at"])
        if hours is None or hours.is_empty():
            return None
        first, last = hours["at"].sort().gather([0, -1])
        span = Span(max(first, self.span.start), min(last + HOUR, self.span.end))
        return tables.summed(self.project, tables.TENANTS_BY_ANY_LABEL, span, self.filters, keys)

    def tasks(self, keys: Sequence[str], interval: Grain) -> pl.DataFrame | None:
        """Task sums, repeated for each group that holds one of the task's calls."""
        tasks = tables.cut(self.project, tables.TASK_MINUTES if interval == "minute" else tables.TASK_HOURS, self.span)
        if tasks is None:
            return None
        labels = [key for key in keys if key != "at"]
        if labels or self.filters:
            memberships = tables.label_sets(tasks).filter(self.matches).select("labels", *labels).unique()
            tasks = tasks.join(memberships, on="labels")
        return (
            tasks.with_columns(rollups.floor_time(pl.col("at"), interval, self.project.time_zone))
            if "at" in keys
            else tasks
        )


def _urgency(finding: Finding) -> tuple[bool, bool, float, str]:
    return finding.expected_at is not None, finding.status != "open", -(finding.extra_cost_usd or 0), finding.key


def _named(labels: Sequence[str], key: figures.Key) -> dict[str, str | None]:
    return {label: value or None for label, value in zip(labels, key, strict=True)}
