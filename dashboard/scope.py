"""What a page about prompts or tasks was asked for, and links from it that keep its range and filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.http import QueryDict
from django.urls import reverse

from analysis.core.rollups import Figures, Grain
from dashboard import exports, figures, formats, tables
from dashboard.controls import controls
from dashboard.links import link
from dashboard.periods import Period, period_of
from dashboard.queries import Query
from dashboard.selection import Selection, parse_selection
from ingest.models import Project

Built = tuple[dict[str, Any], exports.Tables]
VERSION_LABELS = {label: f"{formats.label_name(label)}s" for label in ("prompt_version", "release")}
_MOST_BY_HOUR = timedelta(days=4)
_OWN_PARAMETERS = ("by", "figure", "gaps", "csv")


@dataclass(frozen=True)
class Scope:
    project: Project
    parameters: QueryDict
    selection: Selection
    period: Period
    now: datetime

    @property
    def query(self) -> Query:
        return Query(self.project, self.period.start, self.period.end, self.selection.filters)

    @property
    def interval(self) -> Grain:
        """One prompt's calls, or tasks, are few enough that weeks of hours would show mostly noise."""
        return "day" if self.period.end - self.period.start > _MOST_BY_HOUR else self.period.intervals[0]

    def narrowed(self, label: str, value: str) -> "Scope":
        return replace(self, selection=replace(self.selection, filters={**self.selection.filters, label: [value]}))

    def controls(self, hidden: str = "") -> dict[str, Any]:
        filters = {label: values for label, values in self.selection.filters.items() if label != hidden}
        return controls(self.parameters, replace(self.selection, filters=filters), self.period)

    def url(self, name: str, **changes: Sequence[str]) -> str:
        query = link(self.parameters, dict.fromkeys(_OWN_PARAMETERS, ()) | changes)
        return reverse(name, args=[self.project.slug]) + query

    def segments(self, name: str, titles: Mapping[str, str], current: str) -> list[tuple[str, str, bool]]:
        """For templates/prompts/segments.html."""
        return [(title, link(self.parameters, {name: [key]}), key == current) for key, title in titles.items()]

    def call_figures(self, keys: Sequence[str], grain: Grain = "day") -> dict[figures.Key, Figures]:
        """The API's figures, less those of tasks."""
        query = self.query
        return figures.by_key(
            tables.summed(self.project, tables.CALLS[grain], query.span, query.filters, keys), None, keys
        )


def scope_of(project: Project, parameters: QueryDict, extent: tuple[datetime, datetime], now: datetime) -> Scope:
    selection = parse_selection(parameters, project.zone, now)
    return Scope(project, parameters, selection, period_of(selection, extent, project.zone, now), now)
