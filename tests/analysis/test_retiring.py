from datetime import UTC, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from analysis import pipeline, price_rules, projects
from analysis.models import PriceRule
from cachewatch.simulator import DAY, Build, Deploy, Fault, Prompt, Story, agent, chat
from dashboard.queries import Query, extent
from ingest.keys import create_key
from ingest.models import SeenId
from ingest.records import HOUR
from ingest.spans import PERIOD
from tests.feeding import call, feed, judged, new_project

START = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=30)
LONG_CONTEXT = {"model": "claude-sonnet-4-5", "timestamp": (START + timedelta(hours=5)).isoformat()}


@pytest.fixture
def pair(project):
    """The same calls in a project that keeps them for two weeks, and in one that keeps them all."""
    prompts = [Prompt("support", chat, 40, tenants=3, completion=0.8), Prompt("coder", agent, 2, Build(ttl=3600))]
    deploys = [Deploy(2.5 * DAY, "bad", faults={"support": Fault(volatile="call")}), Deploy(5 * DAY, "v1")]
    records = Story(prompts, deploys, 29 * DAY, START).records()
    records += [call(uncached=size, **LONG_CONTEXT) for size in (150_000, 210_000)]
    whole = new_project()
    feed(whole, records)
    feed(project, records)
    projects.set_retention(project, 14)
    pipeline.tidy(project)
    pipeline.catch_up(project)
    return project, whole


def figures(project):
    query, edge = Query(project), Query(project, START + timedelta(hours=30), START + timedelta(hours=200))
    return query.totals(), query.series("day"), query.groups(["tenant"]), edge.groups(["release"]), query.findings()


def test_old_calls_go_and_their_figures_stay(pair):
    project, whole = pair
    assert project.horizon - PERIOD - 2 * HOUR < project.retired_until < project.horizon
    assert judged(project)["at"].equals(judged(whole).filter(pl.col("at") >= project.retired_until)["at"])
    assert SeenId.objects.count() == judged(project).height + judged(whole).height - 2
    assert project.task_ends.count() < whole.task_ends.count()
    assert figures(project) == figures(whole)
    assert extent(project)[0] - extent(whole)[0] < timedelta(minutes=15)

    pipeline.rebuild(project)
    pipeline.catch_up(project)
    assert figures(project)[0]["cost_usd"] == figures(whole)[0]["cost_usd"]
    assert figures(project)[4] == figures(whole)[4]


@pytest.mark.any_database
def test_what_is_left_can_be_repriced_and_moved_to_another_zone(pair):
    for project in pair:
        price_rules.add(project, PriceRule(kind="rates", model="*", uncached=Decimal(1), output=Decimal(7)))
        projects.set_time_zone(project, "Asia/Kathmandu")
        pipeline.catch_up(project)
    kept, whole = (
        [(day["start"], day["cost_usd"], day["waste_usd"]) for day in Query(each).series("day")] for each in pair
    )
    assert kept == whole


def test_a_call_older_than_what_is_kept_is_refused(project, client):
    projects.set_retention(project, 14)
    records = [call(timestamp=(datetime.now(UTC) - timedelta(days=days)).isoformat()) for days in (13, 15)]
    headers = {"Authorization": f"Bearer {create_key(project, 'ingest')}"}
    answer = client.post("/api/v1/calls", records, content_type="application/json", headers=headers).json()
    assert (answer["accepted"], [(each["index"], each["field"]) for each in answer["rejected"]]) == (
        1,
        [(1, "timestamp")],
    )
