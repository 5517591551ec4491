from urllib.parse import quote

import pytest
from django.utils import timezone

from analysis.pipeline import catch_up
from dashboard import gate
from ingest.keys import create_key
from tests.dashboard.releases import record, run
from tests.feeding import feed, post


@pytest.fixture
def ask(client, project):
    headers = {"Authorization": f"Bearer {create_key(project, 'read')}"}
    return lambda name, **place: client.get(
        f"/api/v1/deploys/{quote(name, safe='')}/verdict", place, headers=headers
    ).json()


@pytest.mark.parametrize("name", ["team/app 1.2", "100%25", "größe/✓", "a/verdict"])
def test_a_healthy_release_passes_whatever_its_name(project, ask, signed_in, name):
    feed(project, run("v1", 0) + run(name, 2400))
    answer = ask(name)
    assert (answer["verdict"], answer["name"], answer["prompts"][0]["reason"]) == ("pass", name, "healthy")
    assert signed_in.get(answer["url"]).context["deploy"]["rollout"].name == name


def test_a_break_fails_until_it_is_marked_expected_and_its_heir_names_it(project, ask):
    feed(project, run("v1", 0) + run("v2", 2400, broken=True) + run("v3", 4800, broken=True))
    assert (ask("v2")["verdict"], ask("v2")["prompts"][0]["finding"]) == ("fail", project.findings.get().key)
    assert (ask("v3")["verdict"], ask("v3")["explanation"]) == ("pass", "Inherits a fault from v2 (p).")
    project.findings.update(expected_at=timezone.now())
    assert ask("v2")["verdict"] == "pass"


def test_an_unknown_name_a_first_release_and_a_few_calls_are_too_early(project, ask):
    feed(project, run("v1", 0) + run("v2", 2400, 5))
    assert [ask(name)["verdict"] for name in ("v1", "v2", "v3")] == ["too_early"] * 3


@pytest.mark.parametrize(("calls", "verdict"), [(60, "too_early"), (4, "pass")])
def test_only_a_busy_prompt_that_has_not_met_the_release_holds_it_back(project, ask, calls, verdict):
    feed(project, run("v1", 0) + run("v1", 1, calls, prompt="other") + run("v2", 2400))
    assert ask("v2")["verdict"] == verdict
    assert ask("v2", prompt="p")["verdict"] == "pass"


def test_a_rollback_answers_for_its_name_and_a_repeated_record_does_not(project, ask):
    feed(project, [*run("v1", 0), record("v2", 2400), *run("v2", 2400), record("v2", 4790)])
    assert ask("v2")["verdict"] == "pass"
    feed(project, [record("v3", 4800), *run("v3", 4800), record("v2", 7200)])
    assert ask("v2")["verdict"] == ask("v2", prompt="p")["verdict"] == "too_early"
    feed(project, run("v2", 7200))
    assert ask("v2")["verdict"] == "pass"


@pytest.mark.parametrize("label", ["environment", "service"])
def test_an_ambiguous_name_asks_where(project, ask, label):
    for value in "ab":
        feed(project, run("v1", 0, **{label: value}) + run("v2", 2400, broken=value == "b", **{label: value}))
    assert (ask("v2")["parameter"], ask("v2")["choices"]) == (label, ["a", "b"])
    assert [ask("v2", **{label: value})["verdict"] for value in "ab"] == ["pass", "fail"]


def test_a_version_of_two_prompts_asks_which(project, ask):
    for prompt in "ab":
        feed(project, run("", 0, prompt=prompt, prompt_version="1") + run("", 2400, prompt=prompt, prompt_version="2"))
    assert ask("2")["parameter"] == "prompt"
    assert ask("2", prompt="a")["verdict"] == "pass"


def test_pending_records_hold_back_a_pass(project, ask, monkeypatch):
    monkeypatch.setattr(gate, "PATIENCE_SECONDS", 0)
    feed(project, run("v1", 0) + run("v2", 2400, 60))
    post(project, run("v2", 3600, broken=True))
    assert (ask("v2")["verdict"], ask("v2")["pending"]) == ("too_early", True)


def test_a_project_that_is_always_pending_gets_an_answer(project, ask, monkeypatch):
    feed(project, run("v1", 0) + run("v2", 2400))
    post(project, run("v2", 4800, 1))
    monkeypatch.setattr(gate.time, "sleep", lambda _: (catch_up(project), post(project, run("v2", 4820, 1))))
    assert ask("v2")["verdict"] == "pass" and project.batches.exists()


def test_bad_input_is_named_and_a_key_is_needed(ask, client):
    assert (ask("a\0")["parameter"], ask("v1", env="x")["parameter"]) == ("name", "env")
    assert client.get("/api/v1/deploys/v1/verdict").status_code == 401
    assert b"/api/v1/deploys/{name}/verdict" in client.get("/api/schema").content
