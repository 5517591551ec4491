"""A sender that cannot be served is told when to come back. Locks differ, so this runs on both databases."""

import threading
from contextlib import contextmanager

import pytest
from django.db import connection, transaction

from ingest import database, overload
from ingest.keys import create_key
from ingest.limits import MAX_BACKLOG
from tests.feeding import call, new_project
from tests.processes import PATIENCE_SECONDS


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(overload, "_backlogs", {})


def poster(client, project):
    headers = {"Authorization": f"Bearer {create_key(project, 'ingest')}"}
    return lambda body, path="/api/v1/calls": client.post(path, body, "application/json", headers=headers)


@contextmanager
def locked(by):
    held, done = threading.Event(), threading.Event()

    def hold():
        with by(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("LOCK ingest_batch, ingest_refusal IN EXCLUSIVE MODE")
            held.set()
            done.wait(PATIENCE_SECONDS)
        connection.close()

    (holder := threading.Thread(target=hold)).start()
    assert held.wait(PATIENCE_SECONDS)
    try:
        yield
    finally:
        done.set()
        holder.join()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("by", [database.writing, transaction.atomic], ids=["a job", "another program"])
def test_a_write_lock_that_is_held_for_long_is_a_503_and_the_retry_is_new(client, project, by):
    post = poster(client, project)
    with locked(by):
        answers = [post(call(id="a")) for _ in range(2)]
        assert post({"model": ""}).status_code == 400
    assert {(answer.status_code, answer["Retry-After"]) for answer in answers} == {(503, "5")}
    assert post(call(id="a")).json()["accepted"] == 1


def test_a_backlog_turns_away_that_projects_calls_until_it_is_worked_off(client, project, monkeypatch):
    monkeypatch.setattr(overload, "_RECOUNT_SECONDS", 0)
    monkeypatch.setattr(overload, "_RECOUNT_FACTOR", 0)
    post = poster(client, project)
    backlog = project.batches.create(kind="calls", size=MAX_BACKLOG, lines=b"")
    assert post(call()).status_code == 200

    answers = [post(call(), path) for path in ("/api/v1/calls", "/api/v1/litellm", "/v1/traces", "/v1/logs")]
    assert {(answer.status_code, answer["Retry-After"]) for answer in answers} == {(429, "30")}
    assert post({"release": "fix"}, "/api/v1/deploys").status_code == 200
    assert poster(client, new_project())(call()).status_code == 200

    backlog.delete()
    assert post(call()).status_code == 200


def test_the_backlog_is_not_counted_for_every_request(project, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr(overload, "_RECOUNT_SECONDS", PATIENCE_SECONDS)
    with django_assert_num_queries(1):
        overload.check_backlog(project)
        overload.check_backlog(project)
