from datetime import UTC, datetime, timedelta

import pytest

from analysis import pipeline
from tests.dashboard.releases import run
from tests.feeding import START, call, feed, moment, post

OPENED, ENDED = ["finding.opened"], ["finding.ended"]
# At list prices, $0.30.
DEAR = {"uncached": 100_000}


def test_a_fault_is_told_once_and_its_end_once_across_rebuilds(project, add, clock, receiver):
    add()
    feed(project, run("good", 0) + run("bad", 2400, broken=True))
    clock.now = moment(4800)
    assert clock.run(30) == OPENED
    told = receiver.requests[0].json
    assert told["title"].startswith("shop: Release bad broke caching for p on ")
    assert told["finding"]["id"] == project.findings.get().key
    pipeline.rebuild(project)
    pipeline.catch_up(project)
    assert clock.run(30) == []
    feed(project, run("fix", 4800))
    assert clock.run(30) == ENDED
    assert "Fixed by fix" in receiver.requests[1].json["text"]
    pipeline.rebuild(project)
    pipeline.catch_up(project)
    assert clock.run(30) == []


def test_old_history_alerts_nobody(project, add, clock):
    add(weekly_budget_usd="0.01", silent_minutes=5)
    clock.now += timedelta(days=9)
    clock.run()
    feed(project, run("good", 0) + run("bad", 2400, broken=True))
    assert project.findings.get().status == "open"
    assert clock.run(900, step=60) == []


@pytest.mark.parametrize(
    "change", [{"status": "ended", "ended_at": START}, {"status": "withdrawn"}, {"expected_at": START}]
)
def test_a_new_destination_hears_nothing_of_what_is_over_or_expected(add, clock, fault, change):
    fault(**change)
    add()
    assert clock.run() == []


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"status": "withdrawn"}, ["finding.withdrawn"]),
        ({"status": "ended", "ended_at": START}, ENDED),
        ({"status": "ended", "ended_at": START, "expected_at": START}, []),
    ],
)
def test_an_end_goes_only_to_those_told_of_the_opening(add, clock, fault, change, told):
    add()
    add(minimum_per_day_usd=1000)
    assert clock.run() == OPENED
    fault(**change)
    assert clock.run(30) == told


def test_a_finding_is_told_when_it_grows_past_the_minimum(add, clock, fault):
    add(minimum_per_day_usd=200)
    assert clock.run() == []
    fault(extra_cost_per_day_usd=200)
    assert clock.run() == OPENED


def test_an_unknown_cost_passes_any_minimum(add, clock, fault, receiver):
    add(minimum_per_day_usd=200)
    fault(extra_cost_per_day_usd=None, extra_cost_usd=None)
    assert clock.run() == OPENED
    assert "Its cost is unknown." in receiver.requests[0].json["text"]


@pytest.mark.parametrize(
    ("filters", "told"),
    [
        ({"environment": ["staging", "production"], "model": ["claude-sonnet-4-6"]}, OPENED),
        ({"environment": ["staging"]}, []),
        ({"model": ["gpt-4.1"]}, []),
    ],
)
def test_a_filter_chooses_findings(project, add, clock, filters, told):
    add(filters=filters)
    feed(project, run("good", 0) + run("bad", 2400, broken=True))
    clock.now = moment(4800)
    assert clock.run() == told


def test_a_backlog_holds_news_until_it_is_done(project, add, clock, fault):
    add()
    project.chores.create(step="blame", start=0, end=1)
    project.chores.update(created_at=START)
    assert clock.run(120) == []
    project.chores.all().delete()
    assert clock.run(5) == OPENED


def test_what_half_an_import_showed_is_never_told(project, add, clock, fault):
    add()
    post(project, [call()])
    project.batches.update(received_at=START)
    assert clock.run(60) == []
    fault(status="ended", ended_at=START)
    project.batches.all().delete()
    assert clock.run(60) == []


def test_a_project_that_is_always_pending_is_told_in_half_a_minute(project, add, clock, fault):
    add()
    post(project, [call()])
    told = []
    for _ in range(6):
        project.batches.update(received_at=clock.now)
        told += clock.run(5)
    assert told == OPENED


def test_the_budget_is_told_once_in_each_of_the_projects_weeks(project, add, clock, receiver):
    project.time_zone = "Asia/Kolkata"
    project.save()
    add(weekly_budget_usd="0.50", filters={"prompt": ["p"]})
    monday = datetime(2026, 11, 8, 18, 30, tzinfo=UTC)
    turn = (monday - START).total_seconds()
    feed(project, [call(0, **DEAR), call(0, **DEAR, prompt="other")])
    assert clock.run() == []
    feed(project, [call(1, **DEAR)])
    assert clock.run() == ["budget.reached"]
    assert receiver.requests[0].json["budget"]["cost_usd"] == pytest.approx(0.6)
    feed(project, [call(turn - 1, **DEAR), call(turn, **DEAR)])
    assert clock.run() == []
    clock.now = monday
    assert clock.run() == []
    feed(project, [call(turn + 1, **DEAR)])
    assert clock.run(30) == ["budget.reached"]


def test_each_silence_is_told_once_and_so_is_its_end(project, add, clock):
    add(silent_minutes=10)
    for _ in range(2):
        feed(project, [call((clock.now - START).total_seconds())])
        clock.run(540, step=60)
        assert clock.run(1200, step=60) == ["silence.began"]
        feed(project, [call((clock.now - START).total_seconds() - 1)])
        assert clock.run() == ["silence.ended"]
    assert len(clock.receiver.requests) == 4


def test_the_servers_downtime_is_not_silence(project, add, clock):
    add(silent_minutes=10)
    feed(project, [call()])
    clock.run()
    clock.now += timedelta(hours=3)
    assert clock.run(540, step=60) == []
    assert clock.run(240, step=60) == ["silence.began"]


def test_calls_that_wait_for_analysis_are_not_silence(project, add, clock):
    add(silent_minutes=10)
    feed(project, [call()])
    clock.run()
    post(project, [call(60)])
    assert clock.run(1200, step=60) == []


def test_calls_that_are_posted_late_are_not_silence(project, add, clock):
    add(silent_minutes=10)
    for _ in range(3):
        feed(project, [call((clock.now - START).total_seconds() - 3600)])
        assert clock.run(300, step=60) == []
