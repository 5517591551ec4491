"""Reads a range and filters from a query string, the same way for pages and the API."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TypeVar, cast
from zoneinfo import ZoneInfo

from django.http import QueryDict

from dashboard.queries import Query
from ingest.models import Project
from ingest.records import LABELS

PRESETS = {
    "1h": "Last hour",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "14d": "Last 14 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "all": "All time",
}
RANGE_PARAMETERS = ("from", "to", "range")
_Choice = TypeVar("_Choice", bound=str)
_YEARS = range(1970, 2200)
_FIRST_MILLISECONDS = 1e11  # as seconds, the year 5138


class BadParameter(ValueError):
    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(f"{parameter}: {message}")
        self.parameter, self.message = parameter, message


@dataclass(frozen=True)
class Selection:
    """The calls in [start, end) that match the filters."""

    start: datetime | None
    end: datetime | None
    filters: Mapping[str, Sequence[str]]
    preset: str = ""

    def query(self, project: Project) -> Query:
        return Query(project, self.start, self.end, self.filters)


def parse_selection(parameters: QueryDict, zone: ZoneInfo, now: datetime) -> Selection:
    filters = {label: list(dict.fromkeys(parameters.getlist(label))) for label in LABELS if label in parameters}
    for label, values in filters.items():
        if any("\0" in value for value in values):
            raise BadParameter(label, "A label cannot hold a NUL character.")
    start, end = _moment(parameters, "from", zone), _moment(parameters, "to", zone)
    if preset := choice(parameters, "range", list(PRESETS), default=""):
        if start or end:
            raise BadParameter("range", "Give either range, or from and to.")
        return Selection(*preset_range(preset, now.astimezone(zone)), filters, preset)
    if start and end and start >= end:
        raise BadParameter("to", "The range must end after it starts.")
    return Selection(start, end, filters)


def parse_group_by(parameters: QueryDict) -> list[str]:
    names = [name.strip() for text in parameters.getlist("group_by") for name in text.split(",") if name.strip()]
    names = list(dict.fromkeys(names))
    if names != ["tenant"] and not set(names) <= set(LABELS):
        raise BadParameter("group_by", f"Choose among {', '.join(LABELS)}; or tenant alone.")
    return names


def choice(parameters: QueryDict, name: str, choices: Sequence[_Choice], default: _Choice) -> _Choice:
    value = parameters.get(name)
    if value and value not in choices:
        raise BadParameter(name, f"Choose one of {', '.join(choices)}.")
    return cast(_Choice, value or default)


def preset_range(preset: str, now: datetime) -> tuple[datetime | None, datetime | None]:
    """Ends on a whole minute or hour of `now`'s zone, so that rollups answer it."""
    minute = now.replace(second=0, microsecond=0)
    next_hour = minute.replace(minute=0).astimezone(UTC) + timedelta(hours=1)
    match preset:
        case "all":
            return None, None
        case "1h":
            next_minute = minute.astimezone(UTC) + timedelta(minutes=1)
            return next_minute - timedelta(hours=1), next_minute
        case "24h":
            return next_hour - timedelta(hours=24), next_hour
    return midnight(now.date() - timedelta(days=int(preset[:-1]) - 1), now.tzinfo), next_hour


def midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _moment(parameters: QueryDict, name: str, zone: ZoneInfo) -> datetime | None:
    text = parameters.get(name, "").strip().upper()
    if not text:
        return None
    try:
        moment = _read_moment(text, zone, day_included=name == "to")
    except (ValueError, OverflowError, OSError):
        raise BadParameter(name, "Give a date (2026-12-07), an RFC 3339 time, or epoch seconds.") from None
    if moment.year not in _YEARS:
        raise BadParameter(name, f"The year must be from {_YEARS[0]} to {_YEARS[-1]}.")
    return moment


def _read_moment(text: str, zone: ZoneInfo, day_included: bool) -> datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d|\d{8}", text):
        return midnight(date.fromisoformat(text) + timedelta(days=day_included), zone)
    if re.fullmatch(r"0|\d{9,}(\.\d+)?", text):
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number >= _FIRST_MILLISECONDS else number, UTC)
    # An offset's plus sign arrives as a space unless the sender escaped it.
    moment = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text))
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
