from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.periods import period_of
from dashboard.selection import BadParameter, parse_selection

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 12, 9, 10, 20, tzinfo=UTC)


def parse(text, zone=BERLIN):
    return parse_selection(QueryDict(text), zone, NOW)


@pytest.mark.parametrize(
    "text",
    [
        "2026-12-07",
        "2026-12-07 00:00",
        "2026-12-06t23:00:00z",
        "2026-12-07T01:00:00+02:00",
        "2026-12-07T01:00:00%2B02:00",
        "1796598000",
        "1796598000000",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse(f"from={text}").start == datetime(2026, 12, 6, 23, tzinfo=UTC)


def test_a_day_follows_daylight_saving():
    selection = parse("from=2026-10-25&to=2026-10-25")
    assert selection.end - selection.start == timedelta(hours=25)


def test_presets_end_on_the_zones_own_hour():
    assert parse("range=24h", ZoneInfo("Asia/Kolkata")).end == datetime(2026, 12, 9, 10, 30, tzinfo=UTC)


@settings(derandomize=True, max_examples=200)
@given(st.text("0123456789-:TZ. ") | st.dates().map(str) | st.integers().map(str))
def test_any_text_is_a_usable_time_or_a_named_error(text):
    with suppress(BadParameter):
        end = parse(f"to={text}").end
        assert end is None or 1970 <= end.year < 2200


@pytest.mark.parametrize(
    ("first_hours_ago", "last_hours_ago", "title"),
    [
        (0.1, 0, "Last hour"),
        (5, 4, "Last 24 hours"),
        (20 * 24, 0, "Last 30 days"),
        (90 * 24, 0, "Last 14 days"),
        (42 * 24, 40 * 24, "28 Oct to 30 Oct 2026"),
        (-3, -3, "9 Dec 2026"),
    ],
)
def test_the_default_period_holds_calls(first_hours_ago, last_hours_ago, title):
    extent = (NOW - timedelta(hours=first_hours_ago), NOW - timedelta(hours=last_hours_ago))
    assert period_of(parse(""), extent, BERLIN, NOW).title == title
