import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.test import Client
from django.utils import timezone

from analysis import pipeline
from cachewatch.simulator import DAY, Deploy, Fault, Prompt, Story, chat
from dashboard.findings import remedies
from dashboard.queries import Query
from dashboard.wording import CAUSES
from ingest.keys import create_key
from tests.dashboard.conftest import MONDAY
from tests.feeding import feed

MARKUP = "<img src=x onerror=alert(1)></script>"
PAGE = "/p/shop/findings/f1"
MISS = {"uncached": 1000, "cache_write": 9000}


@pytest.fixture
def broken(project):
    """The page of a fault that v3 brought and v4 fixed."""
    deploys = [
        Deploy(1 * DAY, "v2"),
        Deploy(2 * DAY, "v3", faults={"support": Fault(volatile="call")}),
        Deploy(3 * DAY, "v4", faults={"support": Fault()}),
    ]
    story = Story(
        [Prompt("support", chat, per_day=100)], deploys, length=4 * DAY, start=datetime(2025, 12, 1, tzinfo=UTC)
    )
    (found,) = feed(project, story.records()).findings()
    return f"/p/shop/findings/{found['id']}"


def change(finding, **fields):
    type(finding).objects.filter(pk=finding.pk).update(**fields)


def test_a_fixed_fault_shows_its_edges_evidence_and_examples(signed_in, broken):
    overview, page = signed_in.get("/p/shop/").text, signed_in.get(broken)
    assert broken in overview
    assert "Fixed by v4" in overview
    assert broken in signed_in.get("/p/shop/findings").text
    chart = page.context["chart"]
    assert [note["text"] for note in chart["layout"]["annotations"]] == ["Fixed by v4", "v3 went out"]
    assert max(chart["data"][1]["y"]) > 1000
    assert "Before and after" in page.text
    (deploy_url,) = re.findall(r'href="(/p/shop/deploy\?[^"]+)"', page.text)
    assert broken in signed_in.get(unescape(deploy_url)).text
    assert "<code>cache_control</code>" in page.text
    assert len(page.context["conversations"]) == 4
    for example in page.context["conversations"]:
        assert len(signed_in.get(example["url"]).context["broken"]) > 1


def test_a_mark_quietens_the_overview_survives_a_rebuild_and_can_be_undone(signed_in, project, broken):
    def seen():
        key = create_key(project, "read")
        (found,) = signed_in.get("/api/v1/findings", headers={"Authorization": f"Bearer {key}"}).json()["findings"]
        overview = signed_in.get("/p/shop/").context
        named = overview["chart"]["layout"].get("annotations", [])
        return found["status"], found["expected"], found["expected_note"], len(overview["findings"]), len(named)

    assert signed_in.post(f"{broken}/expected", {"note": "Agreed"}).url == broken
    pipeline.rebuild(project)
    pipeline.catch_up(project)
    assert seen() == ("ended", True, "Agreed", 0, 0)
    signed_in.post(f"{broken}/expected", {"undo": "true"})
    assert seen() == ("ended", False, None, 1, 1)


def test_marking_needs_a_post_with_its_token_and_sign_in(signed_in, finding, project):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = signed_in.cookies
    assert strict.post(f"{PAGE}/expected").status_code == 403
    assert signed_in.get(f"{PAGE}/expected").status_code == 405
    assert Client().post(f"{PAGE}/expected").url.startswith("/sign-in")
    assert not Query(project).findings()[0]["expected"]


@pytest.mark.parametrize(("note", "reason"), [("x" * 501, "at most 500"), ("a\0b", "Null characters")])
def test_a_bad_note_is_refused_with_the_reason(signed_in, finding, project, note, reason):
    assert reason in signed_in.post(f"{PAGE}/expected", {"note": note}, follow=True).text
    assert not Query(project).findings()[0]["expected"]


def test_only_a_fault_with_recent_calls_is_said_to_be_costing_money(signed_in, finding):
    page = signed_in.get(PAGE).text
    assert "so far" not in page
    assert "No recent calls" in page
    change(finding, last_seen_at=timezone.now())
    assert "It has cost $412 so far, about $190 a day." in signed_in.get(PAGE).text


def test_a_withdrawn_finding_keeps_its_page_and_leaves_the_list(signed_in, finding):
    change(finding, status="withdrawn")
    assert "Data that arrived later cleared this finding" in signed_in.get(PAGE).text
    assert PAGE not in signed_in.get("/p/shop/findings").text
    assert signed_in.get("/p/shop/findings/other").status_code == 404


def test_the_layer_is_named_or_fingerprints_are_suggested(signed_in, finding):
    assert "<code>fingerprint</code>" in signed_in.get(PAGE).text
    change(finding, layer="tools")
    page = signed_in.get(PAGE).text
    assert "<strong>the tool list</strong>" in page
    assert "same tools in the same order" in page


def test_without_conversations_single_calls_are_the_examples(signed_in, post, request):
    labels = {"prompt": "chat", "release": "9f2c1ab"}
    post(labels, labels, labels | {"tokens": MISS})
    change(request.getfixturevalue("finding"), last_seen_at=MONDAY + timedelta(minutes=1))
    assert [call["verdict"] for call in signed_in.get(PAGE).context["example_calls"]] == ["invalidated"]


@pytest.mark.parametrize(("url", "linked"), [("https://example.com/pull/1", True), ("", False)])
def test_labels_and_notes_stay_text_and_the_deploy_is_linked(signed_in, post, request, url, linked):
    labels = dict.fromkeys(("prompt", "release", "conversation", "service", "model"), MARKUP)
    post(labels, labels, labels | {"tokens": MISS})
    post({"release": MARKUP, "description": MARKUP, "url": url}, to="deploys")
    names = dict.fromkeys(("prompt", "release", "deploy", "service", "fixed_by"), MARKUP)
    evidence = {"reads": [[int(MONDAY.timestamp() * 1e6), 2, 0, 18_000]]}
    end = MONDAY + timedelta(minutes=1)
    change(request.getfixturevalue("finding"), **names, evidence=evidence, ended_at=end, last_seen_at=end)
    page = signed_in.post(f"{PAGE}/expected", {"note": MARKUP}, follow=True)
    assert page.context["conversations"][0]["name"] == MARKUP
    assert "<img src=x" not in page.text + str(page.context["chart"]) + signed_in.get("/p/shop/findings").text
    assert ("Open the deploy" in page.text) == linked


@pytest.mark.parametrize("cause", CAUSES)
def test_every_cause_has_advice_of_its_own(cause):
    assert remedies.steps(cause, "", "", "") != remedies.steps("unknown", "", "", "")


@pytest.mark.parametrize(
    ("provider", "model", "setting"),
    [
        ("anthropic", "claude-sonnet-4-6", "cache_control"),
        ("bedrock", "us.anthropic.claude-sonnet-4-6", "cachePoint"),
        ("openai", "gpt-4.1", "prompt_cache_retention"),
    ],
)
def test_advice_names_the_providers_own_setting(provider, model, setting):
    assert setting in remedies.steps("ttl_shortened", "", provider, model)[-1]
