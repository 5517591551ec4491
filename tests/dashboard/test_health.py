import pytest

from dashboard.health.report import Report
from ingest import rejections
from ingest.parse import Rejection
from tests.feeding import call
from tests.sources import send

PAGE = "/p/shop/health"
WEEK = 7 * 24 * 3600
TAGS = {"release": "r", "prompt": "p", "conversation": "c", "task": "t", "fingerprint": {"system": "s"}, "ttft_ms": 5}
NO_COUNTERS = {"model": "gpt-4.1", "usage": {"prompt_tokens": 2000, "completion_tokens": 5}}


def test_an_empty_project_still_shows_what_was_rejected(signed_in, project):
    rejections.note(project, "otlp", [Rejection(0, "model", "model is <required>.")] * 3)
    page = signed_in.get(PAGE).text
    assert "model is &lt;required&gt;." in page
    assert "3 rejected records" in page
    assert "needs a look: 3 rejected records" in signed_in.get("/p/shop/").text


def test_healthy_calls_raise_no_notice(signed_in, project):
    send(project, "api", [call(read=5000, **TAGS)])
    page = signed_in.get(PAGE).text
    assert "Nothing needs a look" in page
    assert "carry every tag" in page
    assert "needs a look" not in signed_in.get("/p/shop/").text


def test_each_source_is_listed_with_what_it_lacks(signed_in, project):
    send(project, "api", [call(0, read=5000, service="web"), call(9, model="our/<model>", read=1, service="web")])
    send(project, "otlp", [call(5, environment="prod", **NO_COUNTERS)])
    report = Report(project)
    assert [(row["source"], row["service"], row["calls"], row["last"].second) for row in report.senders] == [
        ("api", "web", 2, 9),
        ("otlp", "", 1, 5),
    ]
    assert [(row["source"], row["environment"]) for row in report.unreported] == [("otlp", "prod")]
    page = signed_in.get(PAGE).text
    assert "/p/shop/prices?model=our%2F%3Cmodel%3E" in page
    assert "<model>" not in page
    assert "1 model without a price, 1 source without cache counters" in signed_in.get("/p/shop/").text


def test_calls_without_a_start_time_are_counted(project):
    send(project, "api", [call(read=5000), call(read=6000, timestamp=None)])
    assert [(row["lacking"], row["calls"]) for row in Report(project).untimed] == [(1, 2)]


def test_a_fault_that_stopped_is_listed_but_needs_no_look(signed_in, project):
    send(project, "api", [call(**NO_COUNTERS), call(WEEK + 1, read=5000)])
    assert Report(project).concerns == []
    assert "Stopped" in signed_in.get(PAGE).text


def test_calls_sent_twice_are_shown_with_their_cost(signed_in, project):
    for source in ("api", "otlp"):
        send(project, source, [call(60 * number, uncached=100_000, output=number) for number in range(10)])
    [found] = Report(project).doubled
    assert (found["pairs"], found["cost"]) == (10, pytest.approx(3 + 45 * 15e-6))
    assert "$3.00" in signed_in.get(PAGE).text


@pytest.mark.parametrize("missing", range(len(TAGS)))
def test_the_most_helpful_missing_tag_is_named(project, missing):
    sent = dict(list(TAGS.items())[:missing])
    send(project, "api", [call(read=5000, **{"prompt": ""} | sent)])
    assert Report(project).best_tag["name"] == list(TAGS)[missing]


def test_a_posted_deploy_stands_in_for_a_release(project):
    send(project, "api", [{"type": "deploy", "release": "r", "timestamp": call(-5)["timestamp"]}, call(read=5000)])
    assert Report(project).best_tag["name"] == "conversation"


def test_unexplained_invalidations_call_for_a_fingerprint(project):
    send(project, "api", [call(20 * turn, write=5000 + turn, release="r", conversation="c") for turn in range(5)])
    assert Report(project).best_tag["name"] == "fingerprint"
