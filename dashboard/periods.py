"""The period that a page shows: always bounded, and by default one that holds calls."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from analysis.core.rollups import Grain
from dashboard import formats
from dashboard.selection import PRESETS, Selection, midnight, preset_range

STEPS: dict[Grain, timedelta] = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}
_DAY = STEPS["day"]
_DEFAULT_DAYS = 30


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    zone: ZoneInfo
    preset: str = ""

    @property
    def first_day(self) -> str:
        return self.start.astimezone(self.zone).date().isoformat()

    @property
    def last_day(self) -> str:
        return (self.end - timedelta.resolution).astimezone(self.zone).date().isoformat()

    @property
    def title(self) -> str:
        return PRESETS.get(self.preset) or formats.span(self.start, self.end, self.zone)

    @property
    def intervals(self) -> list[Grain]:
        """The chart's steps that suit this length, the default first."""
        length = self.end - self.start
        if length <= timedelta(hours=6):
            return ["minute", "hour"]
        if length <= 15 * _DAY:
            return ["hour", "day"]
        return ["day", "hour"] if length <= 62 * _DAY else ["day"]


def period_of(selection: Selection, extent: tuple[datetime, datetime], zone: ZoneInfo, now: datetime) -> Period:
    """Open ends are closed at the days of the project's first and last calls."""
    first = midnight(extent[0].astimezone(zone).date(), zone)
    after_last = midnight(extent[1].astimezone(zone).date() + _DAY, zone)
    if selection.start:
        return Period(selection.start, selection.end or max(after_last, selection.start + _DAY), zone, selection.preset)
    if selection.end:
        return Period(min(first, selection.end - _DAY), selection.end, zone)
    if selection.preset:
        return Period(first, after_last, zone, selection.preset)
    recent = midnight(extent[1].astimezone(zone).date() - (_DEFAULT_DAYS - 1) * _DAY, zone)
    return _current(extent, zone, now) or Period(max(first, recent), after_last, zone)


def _current(extent: tuple[datetime, datetime], zone: ZoneInfo, now: datetime) -> Period | None:
    """The shortest preset that holds every call, or two weeks of a longer history. None once calls have stopped."""
    first, last = extent
    if now - last > 7 * _DAY:
        return None
    ranges = {preset: preset_range(preset, now.astimezone(zone)) for preset in ("1h", "24h", "7d", "14d", "30d")}
    periods = {preset: Period(start, end, zone, preset) for preset, (start, end) in ranges.items() if start and end}
    period = next((each for each in periods.values() if each.start <= first), periods["14d"])
    return period if first < period.end else None
