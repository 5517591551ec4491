from datetime import timedelta

import pytest
from django.db import DatabaseError
from django.utils import timezone

from ingest import database, rejections
from ingest.parse import Rejection
from ingest.projects import get_or_create_project


@pytest.fixture
def project(db):
    return get_or_create_project("shop")


def note(project, *messages, source="api", field="model"):
    rejections.note(project, source, (Rejection(0, field, message) for message in messages))


def counts(project):
    return {(row.source, row.reason): row.count for row in rejections.lately(project)}


def test_counts_add_up_by_source_and_reason(project):
    note(project, "a", "a", "b")
    note(project, "a")
    note(project, "a", source="otlp")
    assert counts(project) == {("api", "a"): 3, ("api", "b"): 1, ("otlp", "a"): 1}


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("model is over the limit of 1,000,000 characters.", None),
        ("usage has no count; send the provider's object untouched, or `tokens`.", None),
        ("type says that this is a task; post it to /api/v1/tasks.", None),
        ("input is 812, with 1,300 cached.", "input is …, with … cached."),
        ("timestamp is '1/2'; write it as 2026-12-07T09:30:00Z.", "timestamp is …; write it as 2026-12-07T09:30:00Z."),
        ("timestamp must be RFC 3339.", None),
        ("ttft_ms must be a number, 0 or more.", None),
        ("The record is not valid JSON: Extra data at character 712.", "The record is not valid JSON: Extra data."),
        (
            "kind cannot be read: Invalid value 'it's my \"secret\" prompt' here.",
            "kind cannot be read: Invalid value … here.",
        ),
        ('kind is "' + "secret prompt " * 500, "kind is …"),
        ("timestamp 2031-01-02T10:00:00Z is in the future.", "timestamp … is in the future."),
        ("usage.iterations[17].model holds \0\ud800.", "usage.iterations.model holds ……."),
    ],
)
def test_a_reason_keeps_its_words_and_drops_the_senders(project, message, kept):
    note(project, message)
    assert counts(project) == {("api", kept or message): 1}


def test_rows_are_bounded_and_the_latest_stay(project):
    for number in range(rejections.MAX_ROWS + 20):
        note(project, f"reason_{number}")
    assert project.refusals.count() == rejections.MAX_ROWS
    assert ("api", f"reason_{number}") in counts(project)


def test_a_flood_takes_a_few_queries(project, django_assert_max_num_queries):
    with django_assert_max_num_queries(5):
        note(project, *(f"bad at character {number}." for number in range(10_000)))
    assert counts(project) == {("api", "bad."): 10_000}


def test_a_reason_that_stayed_away_starts_again(project, monkeypatch):
    note(project, "a", "a")
    later = timezone.now() + rejections.LATELY + timedelta(seconds=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert counts(project) == {}
    note(project, "a")
    assert counts(project) == {("api", "a"): 1}


def test_a_database_fault_is_logged_and_not_raised(project, monkeypatch, caplog):
    def fail(*arguments):
        raise DatabaseError

    monkeypatch.setattr(database, "insert", fail)
    note(project, "a")
    assert "could not be counted" in caplog.text
