from datetime import UTC, datetime
from random import Random

import numpy as np
import pytest

from dashboard.queries import Query, extent
from ingest import blocks
from tests.feeding import call, feed, moment, new_project


def test_an_empty_project_has_no_figures(project):
    totals = Query(project).totals()
    assert (totals["calls"], totals["hit_rate"], totals["cost_usd"], extent(project)) == (0, None, None, None)
    assert Query(project).groups(["model"]) == Query(project).series("day") == []


def test_any_range_is_cut_exactly(project, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CALLS", 25)
    rng = Random(1)
    times = [rng.randrange(10 * 86_400) for _ in range(500)]
    for some in (times[3:], times[:3]):
        feed(project, [call(at, output=at, tenant="a") for at in some])
    assert project.sheets.filter(name="days+").count() > 1
    for _ in range(60):
        # Any second, a whole hour or a midnight, in every pairing.
        edges = [
            (at + 36_000) // step * step - 36_000
            for near in [rng.choice(times)]
            for at in (near, near + rng.choice([50_000, 400_000]))
            for step in [rng.choice([1, 3600, 86_400])]
        ]
        start, end = sorted(edges)
        if not any(start <= at < end for at in times):
            continue
        query = Query(project, moment(start), moment(end))
        inside = [at for at in times if start <= at < end]
        assert query.totals()["tokens"]["output"] == sum(inside)
        assert query.breakdown("tenant", 1)[0]["calls"] == len(inside)
        assert sum(point["calls"] for point in query.series("hour")) == len(inside)


@pytest.mark.parametrize(
    ("zone", "first", "calls_by_day"),
    [
        ("Asia/Kolkata", datetime(2026, 10, 23, 18, 30, tzinfo=UTC), [48, 48, 48]),
        ("Europe/Berlin", datetime(2026, 10, 23, 22, tzinfo=UTC), [48, 50, 46]),
    ],
)
def test_days_follow_the_projects_clock(db, zone, first, calls_by_day):
    start = first.timestamp()
    query = feed(new_project(time_zone=zone), [call(timestamp=start + n * 1800, output=1) for n in range(144)])
    assert [point["calls"] for point in query.series("day")] == calls_by_day
    assert {(point["start"].minute, point["calls"]) for point in query.series("hour")} == {(0, 2)}


def test_times_to_first_token_are_within_two_percent(project):
    rng = Random(2)
    warm, cold = ([rng.lognormvariate(mean, 0.8) for _ in range(1000)] for mean in (6, 7.5))
    records = [call(n * 700, read=5000, ttft_ms=ms) for n, ms in enumerate(warm)]
    records += [call(n * 700 + 350, write=5000, ttft_ms=ms) for n, ms in enumerate(cold)]
    found = feed(project, records).totals()["ttft_ms"]
    for name, times in (("warm", warm), ("cold", cold)):
        assert list(found[name].values()) == pytest.approx(np.percentile(times, [50, 95]), rel=0.02)


def test_an_exploding_route_folds_and_totals_stay_right(project):
    records = [call(n, output=1, route=f"/orders/{n}" if n % 2 else "/chat") for n in range(400)]
    query = feed(project, records)
    assert {row["name"]: row["calls"] for row in query.breakdown("route", 5)} == {"/chat": 200, "(other)": 200}
    assert query.folded() == ["route"]


def test_a_missing_label_is_null_and_can_be_filtered_on(project):
    query = feed(project, [call(output=9, service="api", tenant="a"), call(output=1, tenant="b")])
    assert [group["labels"] for group in query.groups(["service"])] == [{"service": "api"}, {"service": None}]
    assert [row["name"] for row in Query(project, filters={"service": [""]}).breakdown("tenant", 5)] == ["b"]


def test_tenants_can_be_broken_down_within_a_release(project):
    feed(
        project,
        [
            call(n * 5000, tenant=tenant, release=release)
            for n, (tenant, release) in enumerate(["a1", "a2", "b2", "b3"])
        ],
    )
    rows = Query(project, filters={"release": ["2"]}).breakdown("tenant", 5)
    assert [(row["name"], row["calls"]) for row in rows] == [("a", 1), ("b", 1)]
