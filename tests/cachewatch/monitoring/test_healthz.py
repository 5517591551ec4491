from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from analysis import pipeline, tasks
from cachewatch.celery import app
from cachewatch.monitoring import watch
from ingest.models import Step
from tests.feeding import call, post


@pytest.fixture
def wait(db, monkeypatch):
    """Lets minutes pass, with a sweep in each unless told otherwise."""
    clock = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    watch.pulse()

    def wait(minutes, each=lambda: None, sweeps=True):
        for _ in range(minutes):
            clock[0] += timedelta(minutes=1)
            each()
            if sweeps:
                watch.note_sweep()

    return wait


def jobs(client, query=""):
    response = client.get(f"/healthz{query}", headers={"Host": "10.1.2.3:8000"})
    return response.status_code, response.json()["jobs"]


def book(project, step):
    project.chores.create(step=step, start=0, end=10**6)


def advance(project, step):
    project.chores.filter(step=step).update(start=F("start") + 1)


def test_an_idle_instance_notices_that_sweeps_stop_and_start(client, wait):
    wait(30)
    assert jobs(client) == (200, "ok")
    wait(3, sweeps=False)
    assert jobs(client) == (503, "stalled")
    assert jobs(client, "?jobs=ignore") == (200, "stalled")
    wait(1)
    assert jobs(client) == (200, "ok")


def test_most_sweeps_write_nothing(wait):
    wait(1)
    with CaptureQueriesContext(connection) as queries:
        watch.note_sweep()
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"]


def test_arrivals_are_not_progress(client, project, wait):
    wait(12, lambda: post(project, [call(read=5)]))
    assert jobs(client) == (503, "stuck")
    pipeline.catch_up(project)
    wait(1)
    assert jobs(client) == (200, "ok")


def test_a_stuck_stage_shows_while_the_others_keep_pace(client, project, wait):
    def keep_pace():
        project.chores.filter(step=Step.DIGEST).delete()
        book(project, Step.DIGEST)

    book(project, Step.BLAME)
    wait(12, keep_pace)
    assert jobs(client) == (503, "stuck")
    assert [mark.stage for mark in watch.stuck()] == ["blame"]


@pytest.mark.parametrize("sweeps", [True, False], ids=["with free threads", "with every thread taken"])
def test_a_long_rebuild_is_well_for_as_long_as_it_advances(client, project, wait, sweeps):
    book(project, Step.DIGEST)
    book(project, Step.BLAME)
    wait(1)
    for _ in range(20):
        wait(1, lambda: advance(project, Step.DIGEST), sweeps)
        assert jobs(client) == (200, "ok")
    for _ in range(12):
        wait(1, sweeps=sweeps)
        last = jobs(client)
    assert last == (503, "stuck" if sweeps else "stalled")


def test_only_the_probe_answers_to_any_host(client, db):
    assert client.get("/sign-in", headers={"Host": "10.1.2.3"}).status_code == 400


def test_the_sweep_task_writes_the_heartbeat(transactional_db, client, wait):
    wait(3, sweeps=False)
    assert jobs(client) == (503, "stalled")
    app.tasks[tasks.sweep.name].apply(throw=True)
    assert jobs(client) == (200, "ok")
