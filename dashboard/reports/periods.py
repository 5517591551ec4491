"""The weeks and months that a report covers, and when a week's report is due."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from dashboard import formats
from dashboard.selection import midnight

SEND_AT = time(8)
Unit = Literal["week", "month"]
_STEPS = {"week": relativedelta(weeks=1), "month": relativedelta(months=1)}
_SPELLINGS = {"week": r"(2[01]\d\d)-?W(\d\d?)", "month": r"(2[01]\d\d)-(\d\d?)"}
_ADVICE = {"week": "Give an ISO week that the year has, as in 2026-W50.", "month": "Give a month, as in 2026-12."}


@dataclass(frozen=True)
class Period:
    unit: Unit
    first_day: date
    zone: ZoneInfo

    @property
    def key(self) -> str:
        return self.first_day.strftime("%G-W%V" if self.unit == "week" else "%Y-%m")

    @property
    def title(self) -> str:
        return formats.span(self.start, self.end, self.zone) if self.unit == "week" else f"{self.first_day:%B %Y}"

    @property
    def start(self) -> datetime:
        return midnight(self.first_day, self.zone)

    @property
    def end(self) -> datetime:
        return self.shifted(1).start

    @property
    def days(self) -> list[date]:
        return [self.first_day + timedelta(days) for days in range((self.shifted(1).first_day - self.first_day).days)]

    @property
    def due_at(self) -> datetime:
        return datetime.combine(self.shifted(1).first_day, SEND_AT, self.zone)

    def shifted(self, steps: int) -> "Period":
        return Period(self.unit, self.first_day + _STEPS[self.unit] * steps, self.zone)


def containing(moment: datetime, unit: Unit, zone: ZoneInfo) -> Period:
    day = moment.astimezone(zone).date()
    return Period(unit, day - timedelta(day.weekday()) if unit == "week" else day.replace(day=1), zone)


def last_week(now: datetime, zone: ZoneInfo) -> Period:
    return containing(now, "week", zone).shifted(-1)


def last_due(now: datetime, zone: ZoneInfo) -> Period:
    week = last_week(now, zone)
    return week if week.due_at <= now else week.shifted(-1)


def parse(text: str, unit: Unit, zone: ZoneInfo) -> Period:
    """Raises ValueError with advice."""
    if match := re.fullmatch(_SPELLINGS[unit], text.strip().upper()):
        year, number = map(int, match.groups())
        with suppress(ValueError):
            return Period(
                unit, date.fromisocalendar(year, number, 1) if unit == "week" else date(year, number, 1), zone
            )
    raise ValueError(_ADVICE[unit])
