from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.reports import periods

ZONES = ["UTC", "Asia/Kolkata", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"]


@pytest.mark.parametrize(
    ("zone", "week", "hours", "due"),
    [
        ("Europe/Berlin", "2026-W13", 167, "2026-03-30T06:00Z"),
        ("America/New_York", "2026-W44", 169, "2026-11-02T13:00Z"),
        ("Asia/Kolkata", "2026-W50", 168, "2026-12-14T02:30Z"),
        ("UTC", "2026-W53", 168, "2027-01-04T08:00Z"),
    ],
)
def test_a_week_is_due_at_eight_on_the_local_monday_after_it(zone, week, hours, due):
    period, due = periods.parse(week, "week", ZoneInfo(zone)), datetime.fromisoformat(due)
    assert period.end - period.start == timedelta(hours=hours)
    assert periods.last_due(due, period.zone).key == week
    assert periods.last_due(due - timedelta(seconds=1), period.zone) == period.shifted(-1)


def test_the_week_that_spans_the_new_year_names_both_years():
    week = periods.parse(" 2026w53 ", "week", ZoneInfo("UTC"))
    assert (week.title, week.shifted(1).key) == ("28 Dec 2026 to 3 Jan 2027", "2027-W01")


@pytest.mark.parametrize(("text", "unit"), [("2025-W53", "week"), ("2026-12", "week"), ("2026-13", "month")])
def test_a_period_that_does_not_exist_is_refused_with_an_example(text, unit):
    with pytest.raises(ValueError, match="as in 2026-"):
        periods.parse(text, unit, ZoneInfo("UTC"))


@settings(derandomize=True)
@given(st.integers(1_600_000_000, 2_000_000_000), st.sampled_from(ZONES), st.sampled_from(["week", "month"]))
def test_every_moment_lies_in_a_period_that_its_key_names(seconds, zone, unit):
    moment = datetime.fromtimestamp(seconds, UTC)
    period = periods.containing(moment, unit, ZoneInfo(zone))
    assert period.start <= moment < period.end
    assert periods.parse(period.key, unit, period.zone) == period
