from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dashboard.charts import time_chart
from dashboard.metrics import METRICS
from dashboard.periods import Period

START = datetime(2026, 12, 7, tzinfo=UTC)
HOUR = timedelta(hours=1)


def chart(series=(), deploys=()):
    period = Period(START, START + 48 * HOUR, ZoneInfo("Asia/Tokyo"))
    figure = time_chart(period, METRICS["hit_rate"], "hour", series, deploys)
    return {trace.get("name"): trace for trace in figure["data"]}, figure["layout"]


def deploy(name, hours, guilty=False):
    place = {"environment": name, "service": "", "description": name}
    return {"name": name, "at": START + hours * HOUR, "guilty": guilty, **place}


def test_hours_without_calls_are_a_gap_in_local_time():
    traces, _ = chart([{"start": START + hours * HOUR, "hit_rate": 0.5, "calls": 1} for hours in (0, 5)])
    assert traces["Hit rate"]["y"] == [0.5, None, 0.5]
    assert traces["Hit rate"]["x"][0] == "2026-12-07T09:30:00"


def test_hundreds_of_deploys_share_markers_and_the_guilty_one_is_named():
    traces, layout = chart(deploys=[deploy(f"r{n}", n / 20, guilty=n == 400) for n in range(900)])
    assert len(traces["Deploy"]["x"]) <= 90
    assert [note["text"] for note in layout["annotations"]] == ["r400 broke caching"]


def test_markup_in_a_name_is_escaped():
    drawn = str(chart(deploys=[deploy("<a href='x'>", 1), deploy("<a href='x'>", 2, guilty=True)]))
    assert "<a" not in drawn
    assert "&lt;a" in drawn


def test_an_unusually_quiet_hour_is_a_dot_beside_the_line():
    hours = [(0.9, 100), (0.0, 2), (0.8, 100)]
    traces, _ = chart(
        [{"start": START + n * HOUR, "hit_rate": rate, "calls": calls} for n, (rate, calls) in enumerate(hours)]
    )
    assert (traces["Hit rate"]["y"], traces["Few calls"]["y"]) == ([0.9, 0.8], [0.0])
