from dataclasses import replace

import pytest

from cachewatch.simulator import (
    ALL_TAGS,
    DAY,
    GEMINI,
    GPT,
    HOUR,
    Build,
    Deploy,
    Fault,
    Prompt,
    Story,
    agent,
    approvals,
    chat,
    document_job,
    single_shot,
)
from dashboard.advising import advice_for
from tests.feeding import call, feed

pytestmark = pytest.mark.any_database
LONG = Build(ttl=HOUR)


def always(prompt, fault=None, days=3, deploys=()):
    return Story([prompt], [Deploy(-HOUR, "r", faults={"p": fault or Fault()}), *deploys], days * DAY)


def advised(project, story, tags=ALL_TAGS):
    return advice_for(feed(project, story.records(tags)))


def cost(story):
    return story.input_cost_usd()["p"]


BUSY_NIGHTS = Prompt("p", agent, 250, daily_swing=0)
# The story as it is, the action, and the story with the advice followed.
CASES = {
    "a long prefix repeats uncached": (always(Prompt("p", single_shot, 900), Fault(caching_off=True)), "turn_on", None),
    "conversations are uncached": (always(Prompt("p", chat, 300), Fault(caching_off=True)), "turn_on", None),
    "the history is uncached": (always(Prompt("p", agent, 25), Fault(history_unmarked=True)), "turn_on", None),
    "pauses outlast the lifetime": (
        always(Prompt("p", approvals, 100)),
        "use_long_ttl",
        always(Prompt("p", approvals, 100, LONG)),
    ),
    "the long lifetime is never needed": (
        always(Prompt("p", document_job, 100, LONG)),
        "use_short_ttl",
        always(Prompt("p", document_job, 100)),
    ),
    "calls fan out cold": (always(Prompt("p", document_job, 100), Fault(fan_out=True)), "warm_before_fan_out", None),
    "the prefix always changed": (
        always(Prompt("p", single_shot, 1500), Fault(volatile="call")),
        "stabilise_prefix",
        None,
    ),
    "it changed behind the tools": (
        always(Prompt("p", single_shot, 1500, Build(tools=3000)), Fault(volatile="call")),
        "stabilise_prefix",
        None,
    ),
    "the prefix is just too short": (
        always(Prompt("p", single_shot, 2000, Build(system=920, tail_scale=0.1))),
        "reach_minimum",
        always(Prompt("p", single_shot, 2000, Build(system=1024, tail_scale=0.1))),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_top_advice_saves_about_what_it_says(project, name):
    story, action, followed = CASES[name]
    top = advised(project, story).advice[0]
    assert top["action"] == action
    assert top["saving_usd"] == pytest.approx(cost(story) - cost(followed or story.without_faults()), rel=0.2)


def test_a_prefix_used_twice_a_day_should_not_be_cached(project):
    (row,) = advice_for(feed(project, [call(n * 43_200, write=12_000, uncached=50) for n in range(14)])).advice
    assert (row["action"], row["saving_usd"], row["change"]) == (
        "turn_off",
        0.126,
        "Remove `cache_control` from this prompt's requests.",
    )


def test_pings_are_advised_where_they_beat_the_long_lifetime(project):
    def brief_pauses(rng):
        return [turn._replace(offset=number * 330) for number, turn in enumerate(document_job(rng)[:3])]

    story = always(Prompt("p", brief_pauses, 40, Build(system=1100)))
    top = advised(project, story).advice[0]
    followed = always(Prompt("p", brief_pauses, 40, Build(system=1100, pings=(270, 600))))
    assert (top["action"], "every 270 seconds" in top["explanation"]) == ("keep_alive", True)
    assert top["saving_usd"] == pytest.approx(cost(story) - cost(followed), rel=0.05)


def test_a_date_in_the_prompt_is_found_by_its_time_of_day(project):
    story = always(replace(BUSY_NIGHTS, workload=chat, per_day=3000), Fault(volatile="day"), days=3.1)
    assert [
        "00:00 UTC" in row["explanation"]
        for row in advised(project, story).advice
        if row["action"] == "stabilise_prefix"
    ] == [True]


def test_a_prompt_edited_all_day_is_told_so(project):
    edits = [Deploy(n * HOUR / 3, edits={"p": Build(system=30_000)}) for n in range(1, 140)]
    story = always(Prompt("p", chat, 300, Build(system=30_000), daily_swing=0), days=2, deploys=edits)
    assert "batch_edits" in [row["action"] for row in advised(project, story).advice]


@pytest.mark.parametrize(
    "prompt",
    [
        Prompt("p", single_shot, 4000, daily_swing=0.3),
        Prompt("p", single_shot, 4000, Build(GPT), daily_swing=0.3),
        Prompt("p", single_shot, 900, Build(system=300)),
        Prompt("p", document_job, 100, Build(GEMINI)),
        Prompt("p", document_job, 200),
    ],
)
def test_healthy_traffic_gets_no_advice(project, prompt):
    assert advised(project, always(prompt)).advice == []


def test_a_break_is_left_to_its_finding(project):
    story = always(
        Prompt("p", single_shot, 3000, daily_swing=0),
        deploys=[Deploy(DAY, "bad", faults={"p": Fault(volatile="call")})],
    )
    assert advised(project, story).advice == []


@pytest.mark.parametrize(
    ("prompt", "fault", "change", "action"),
    [
        (Prompt("p", approvals, 200), None, {"edits": {"p": LONG}}, "use_long_ttl"),
        (Prompt("p", document_job, 150), Fault(fan_out=True), {"fixes": ["p"]}, "warm_before_fan_out"),
        (Prompt("p", single_shot, 3000, daily_swing=0), Fault(caching_off=True), {"fixes": ["p"]}, "turn_on"),
    ],
)
def test_advice_that_was_followed_shows_its_realised_saving_and_is_not_given_again(
    project, prompt, fault, change, action
):
    result = advised(project, always(prompt, fault, 6, [Deploy(3 * DAY, "better", **change)]))
    (realised,) = result.realised
    assert (realised["action"], realised["release"], result.advice) == (action, "better", [])
    assert realised["realised_per_month_usd"] == pytest.approx(realised["predicted_per_month_usd"], rel=0.2)
