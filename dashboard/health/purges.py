"""The form that names the calls to purge, and how many they are."""

from datetime import datetime
from typing import Any

import polars as pl
from django import forms
from django.http import QueryDict

from analysis import sheets
from dashboard import tables
from dashboard.health.report import whole_sheet
from ingest.models import Project
from ingest.purging import Target
from ingest.records import to_micros
from ingest.spans import ALWAYS, Span

# A choice's value is its label after this mark, so that "not set" differs from "any".
IS = "="
_MAX_CHOICES = 500
_YEARS = range(1971, 3000)


def _time_field(label: str) -> forms.DateTimeField:
    widget = forms.TextInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, required=False, widget=widget, validators=[_check_year])


def _check_year(moment: datetime) -> None:
    if moment.year not in _YEARS:
        raise forms.ValidationError(f"The year must be from {_YEARS[0]} to {_YEARS[-1]}.")


class PurgeForm(forms.Form):
    """Validate it with the project's time zone active."""

    source = forms.ChoiceField()
    service = forms.ChoiceField(required=False)
    environment = forms.ChoiceField(required=False)
    start = _time_field("From")
    end = _time_field("Until")

    def __init__(self, project: Project, given: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(given, initial=initial, label_suffix="")
        days = whole_sheet(project, "health")
        for label in ("source", "service", "environment"):
            known = [] if days is None else days[label].unique().sort().to_list()
            asked = self.data.get(label) or self.initial.get(label)
            shown = [name for place, name in enumerate(known) if place < _MAX_CHOICES or IS + name == asked]
            field = self.fields[label]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [
                ("", "Choose…" if field.required else "Any"),
                *((IS + name, name or "(not set)") for name in shown),
            ]

    def clean(self) -> None:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end <= start:
            self.add_error("end", "This must be later than the start.")

    def target(self) -> Target:
        given = self.cleaned_data
        service, environment = (given[label][1:] if given[label] else None for label in ("service", "environment"))
        span = Span(_micros(given["start"], ALWAYS.start), _micros(given["end"], ALWAYS.end))
        return Target(given["source"][1:], service, environment, span)


def count(project: Project, target: Target) -> int:
    """Among the analysed calls. Only the blocks at the span's edges are gone through call by call."""

    def read() -> int:
        entries = sheets.listing(project, "health", target.span)
        whole = sheets.load(entry for entry in entries if entry.is_within(target.span))
        calls = int(pl.concat(whole).filter(target.is_sender)["calls"].sum()) if whole else 0
        for entry in entries:
            if not entry.is_within(target.span):
                edge = tables.rows(project, "calls", Span(entry.start, entry.end), target.matches)
                calls += 0 if edge is None else edge.height
        return calls

    return sheets.despite_jobs(read)


def _micros(moment: datetime | None, default: int) -> int:
    return default if moment is None else to_micros(moment)
