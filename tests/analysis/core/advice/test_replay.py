from dataclasses import replace

import pytest

from cachewatch.simulator import (
    ALL_TAGS,
    DAY,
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


def slow_replies(rng):
    """Replies of up to four minutes, which a ping must allow for."""
    turns, delay = [], 0
    for turn in approvals(rng):
        duration = rng.uniform(20, 240)
        turns.append(turn._replace(offset=turn.offset + delay, duration=duration))
        delay += duration
    return turns


WORKLOADS = {chat: 150, approvals: 100, agent: 25, document_job: 120, single_shot: 400, slow_replies: 100}


def story(workload, policy, pings=None):
    build = Build(tools=1500, ttl=HOUR if policy == "long" else 300, pings=pings)
    deploys = [Deploy(-HOUR, "r", faults={"p": Fault(caching_off=True)})] if policy == "off" else []
    return Story([Prompt("p", workload, WORKLOADS[workload], build)], deploys, 2 * DAY)


def what_if(project, records):
    return {row["policy"]: row for row in advice_for(feed(project, records)).what_if}


@pytest.mark.parametrize("recorded", ["short", "long"])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_every_policys_cost_is_predicted_within_five_percent(project, workload, recorded):
    rows = what_if(project, story(workload, recorded).records())
    plan = rows["keepalive"]["ping_interval_s"], rows["keepalive"]["ping_cut_off_s"]
    truth = {
        policy: story(workload, policy, plan if policy == "keepalive" else None).input_cost_usd()["p"]
        for policy in rows
    }
    assert {policy: row["input_cost_usd"] for policy, row in rows.items()} == pytest.approx(truth, rel=0.05)
    assert [policy for policy, row in rows.items() if row["in_force"]] == [recorded]


@pytest.mark.parametrize("workload", [chat, approvals, single_shot, document_job])
def test_with_caching_off_the_range_holds_the_cost_of_turning_it_on(project, workload):
    row, truth = (
        what_if(project, story(workload, "off").records())["short"],
        story(workload, "short").input_cost_usd()["p"],
    )
    assert row["input_cost_low_usd"] <= truth <= row["input_cost_high_usd"]
    assert row["input_cost_usd"] == pytest.approx(truth, rel=0.1)


def test_pings_that_are_sent_today_are_replaced_by_each_policy(project):
    rows = what_if(project, story(approvals, "short", pings=(240, 1500)).records())
    truth = {policy: story(approvals, policy).input_cost_usd()["p"] for policy in ("off", "short", "long")}
    assert {policy: rows[policy]["input_cost_usd"] for policy in truth} == pytest.approx(truth, rel=0.05)
    assert rows["keepalive"]["in_force"]


def test_long_replies_shorten_the_ping_interval(project):
    quick, slow = (
        what_if(project, replace(story(workload, "short"), environment=name).records())["keepalive"]["ping_interval_s"]
        for name, workload in (("a", approvals), ("b", slow_replies))
    )
    assert slow < quick == 270


def test_histories_without_a_conversation_tag_leave_other_lifetimes_unknown(project):
    rows = what_if(project, story(approvals, "short").records(ALL_TAGS - {"conversation"}))
    assert [policy for policy, row in rows.items() if row["input_cost_usd"] is None] == ["long", "keepalive"]


def test_a_model_offers_only_its_own_policies_and_an_unpriced_one_none(project):
    rows = advice_for(feed(project, [call(model="gpt-4.1", uncached=5000), call(model="new", uncached=5000)])).what_if
    assert [(row["model"], row["policy"]) for row in rows] == [
        ("gpt-4.1", policy) for policy in ("off", "short", "keepalive")
    ]


def test_after_a_change_the_new_policy_is_in_force_and_both_are_replayed(project):
    changed = replace(story(approvals, "short"), deploys=[Deploy(1.6 * DAY, "v2", {"p": Build(tools=1500, ttl=HOUR)})])
    rows = what_if(project, changed.records())
    assert [policy for policy, row in rows.items() if row["in_force"]] == ["long"]
    assert rows["short"]["input_cost_usd"] == pytest.approx(story(approvals, "short").input_cost_usd()["p"], rel=0.05)
