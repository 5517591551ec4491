from dataclasses import replace
from itertools import groupby
from random import Random

import pytest

from analysis import blaming, sheets
from cachewatch.simulator import ALL_TAGS, DAY, GPT, HOUR, Build, Deploy, Fault, Prompt, Story, chat, single_shot
from ingest import records as time
from tests.feeding import call, comparable_findings, feed, new_project

SUPPORT = Prompt("support", chat, 200)
LABELS = Prompt("labels", single_shot, 900, daily_swing=0.3)
TIMESTAMP = Fault(volatile="call")


def rulings(project):
    return list(project.rulings.order_by("at").values_list("name", "verdict", "reason"))


def until(story, records, seconds):
    return [record for record in records if record["timestamp"] < story.moment(seconds).strftime("%FT%T")]


def test_a_break_is_blamed_on_its_deploy_and_not_on_one_that_inherits_it(project):
    deploys = [Deploy(0.5 * DAY, "v2"), Deploy(1.4 * DAY, "v3", faults={"support": TIMESTAMP}), Deploy(1.7 * DAY, "v4")]
    story = Story([SUPPORT], deploys, length=2 * DAY)
    (finding,) = feed(project, story.records()).findings()
    assert (finding["deploy"], finding["cause"], finding["status"]) == ("v3", "prefix_changes", "open")
    assert finding["extra_cost_usd"] == pytest.approx(story.extra_cost_usd()["support"], rel=0.1)
    assert rulings(project) == [
        ("v1", "too_early", "first_seen"),
        ("v2", "pass", "healthy"),
        ("v3", "fail", "broke"),
        ("v4", "pass", "inherits"),
    ]


def test_the_warm_up_after_an_ordinary_deploy_is_priced_and_is_no_finding(project):
    deploys = [Deploy(n * DAY / 5, f"r{n}", edits={"support": Build()}) for n in range(1, 10)]
    assert feed(project, Story([SUPPORT], deploys, length=2 * DAY).records()).findings() == []
    assert 0.01 < project.rulings.get(name="r3").warm_up_usd < 1


def test_a_handful_of_calls_is_too_little_data(project):
    story = Story([LABELS], [Deploy(0.5 * DAY, "v2", faults={"labels": TIMESTAMP})], length=0.5 * DAY + 600)
    assert feed(project, story.records()).findings() == []
    assert rulings(project)[-1] == ("v2", "too_early", "few_calls")


@pytest.mark.parametrize(
    ("fault", "layer", "cause"),
    [
        (TIMESTAMP, "system", "prefix_changes"),
        (Fault(tool_orders=6), "tools", "prefix_changes"),
        (Fault(toggles=0.3), "settings", "prefix_changes"),
        (Fault(window=2), "messages", "history_rewritten"),
    ],
)
def test_fingerprints_name_the_layer(project, fault, layer, cause):
    story = Story([replace(SUPPORT, build=Build(tools=2000))], [Deploy(0.55 * DAY, "v2", faults={"support": fault})])
    (finding,) = feed(project, story.records(ALL_TAGS)).findings()
    assert (finding["layer"], finding["cause"]) == (layer, cause)


def test_a_prompt_edit_under_an_unchanged_release_is_blamed_by_its_version(project):
    story = Story([LABELS], [Deploy(0.5 * DAY, edits={"labels": Build()}, faults={"labels": TIMESTAMP})])
    assert [finding["deploy"] for finding in feed(project, story.records()).findings()] == ["v2"]


def test_counters_that_stop_are_a_drift_with_no_price(project):
    deploys = [
        Deploy(0.4 * DAY, "v2", faults={"labels": Fault(counters_missing=True)}),
        Deploy(0.7 * DAY, "v3", fixes=["labels"]),
    ]
    (finding,) = feed(project, Story([replace(LABELS, build=Build(GPT))], deploys).records()).findings()
    assert [finding[name] for name in ("kind", "cause", "extra_cost_usd", "fixed_by")] == [
        "drift",
        "counters_missing",
        None,
        "v3",
    ]


def test_a_fault_that_comes_back_after_its_repair_is_a_new_finding(project):
    deploys = [
        Deploy(0.3 * DAY, "bad", faults={"labels": TIMESTAMP}),
        Deploy(0.5 * DAY, "v1"),
        Deploy(1.2 * DAY, "bad"),
    ]
    found = feed(project, Story([LABELS], deploys, length=1.5 * DAY).records()).findings()
    assert [(finding["deploy"], finding["status"], finding["fixed_by"]) for finding in found] == [
        ("bad", "open", None),
        ("bad", "ended", "v1"),
    ]


def test_a_second_fault_on_top_of_a_first_shares_no_cost_with_it(project):
    deploys = [
        Deploy(0.6 * DAY, "mild", faults={"support": Fault(window=4)}),
        Deploy(1.5 * DAY, "worse", faults={"support": Fault(window=4, volatile="call")}),
    ]
    story = Story([SUPPORT], deploys, length=2 * DAY)
    found = feed(project, story.records()).findings()
    assert {finding["deploy"] for finding in found} == {"mild", "worse"}
    assert sum(finding["extra_cost_usd"] for finding in found) == pytest.approx(
        story.extra_cost_usd()["support"], rel=0.1
    )


def test_a_fault_is_followed_for_weeks(project):
    deploys = [
        Deploy(DAY, "bad", faults={"labels": TIMESTAMP}),
        Deploy(9 * DAY, "next"),
        Deploy(31 * DAY, "fix", fixes=["labels"]),
    ]
    story = Story([replace(LABELS, per_day=300)], deploys, length=33 * DAY)
    (finding,) = feed(project, story.records()).findings()
    assert (finding["deploy"], finding["fixed_by"]) == ("bad", "fix")
    assert finding["extra_cost_per_day_usd"] == pytest.approx(story.extra_cost_usd()["labels"] / 30, rel=0.1)


def test_late_data_that_clears_a_deploy_withdraws_its_finding(project):
    """The canary's calls come first. The old release's then show that the provider failed both."""
    story = Story(
        [replace(LABELS, per_day=3000)],
        [Deploy(0.5 * DAY, "v2", share=0.4)],
        0.7 * DAY,
        outage=lambda at: 0.6 * (at > 0.5 * DAY),
    )
    records = story.records()
    early = until(story, records, 0.5 * DAY)
    (blamed,) = feed(project, [*early, *(record for record in records if record.get("release") == "v2")]).findings()
    assert [finding["kind"] for finding in feed(project, records).findings()] == ["drift"]
    assert (blamed["deploy"], project.findings.get(key=blamed["id"]).status) == ("v2", "withdrawn")


@pytest.mark.any_database
def test_fed_live_for_days_it_reaches_the_findings_of_one_pass_and_raises_no_others(project):
    deploys = [Deploy(n * 7 * HOUR, f"r{n}", edits={"support": Build()} if n % 2 else {}) for n in range(1, 13)]
    deploys += [Deploy(1.55 * DAY, "bad", faults={"support": TIMESTAMP}), Deploy(2.45 * DAY, "fix", fixes=["support"])]
    noisy = replace(LABELS, build=Build(replace(GPT, stray_misses=0.25)))
    story = Story([SUPPORT, noisy], deploys, length=3.6 * DAY)
    records, costs = story.records(), []
    for _, batch in groupby(records, key=lambda record: record["timestamp"][:13]):
        costs += [
            (found["id"], found["status"], found["extra_cost_usd"]) for found in feed(project, list(batch)).findings()
        ]

    whole = new_project()
    (finding,) = feed(whole, records).findings()
    assert comparable_findings(project) == comparable_findings(whole)
    assert rulings(project) == rulings(whole)
    assert {key for key, _, _ in costs} == {finding["id"]} == set(project.findings.values_list("key", flat=True))
    growing = [cost for _, status, cost in costs if status == "open"]
    assert len(growing) > 15
    assert growing[0] < growing[len(growing) // 2] < growing[-1]


def test_a_new_call_rereads_days_and_not_the_history(project, monkeypatch):
    story = Story([replace(LABELS, per_day=300)], [Deploy(DAY, "bad", faults={"labels": TIMESTAMP})], length=40 * DAY)
    *history, last = story.records()
    feed(project, history)
    loaded, judged = [], []
    load, judge_day = sheets.load, blaming.judge_day
    monkeypatch.setattr(sheets, "load", lambda entries: loaded.extend(entries) or load(entries))
    monkeypatch.setattr(blaming, "judge_day", lambda *given: judged.append(given[2]) or judge_day(*given))
    feed(project, [last])
    assert len(judged) == 2
    assert min(entry.end for entry in loaded) > time.to_micros(story.moment(33 * DAY))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
def test_lifeless_and_jumbled_traffic_is_judged_without_error(project, seed):
    """Identical calls have no variance at all, and stretches of them with nothing in common leave groups empty."""
    rng, records = Random(seed), []
    for prompt in range(40):
        at = 0
        for _ in range(rng.randint(2, 7)):
            counts = {name: rng.choice([0, 0, 100, 9000, 50_000]) for name in ("read", "write", "long", "uncached")}
            tags = {
                "release": rng.choice(["", "a", "b", "c"]),
                "model": rng.choice(["claude-sonnet-4-6"] * 4 + ["gpt-4.1", "new"]),
            }
            tags |= rng.choice([{}, {}, {"conversation": "c"}, {"usage": {"prompt_tokens": 5000}}])
            every = rng.choice([0, 0.2, 20, 20, 400, 4000])
            for _ in range(rng.choice([1, 15, 120])):
                records.append(call(at := at + every, prompt=str(prompt), **counts, **tags))
    found = feed(project, records).findings()
    assert found
    assert all(finding["started_at"] <= finding["last_seen_at"] for finding in found)


def test_a_break_in_perfectly_steady_traffic_is_found(project):
    runs = [("v1", "read"), ("v2", "read"), ("bad", "write")]
    records = [
        call(2400 * number + 20 * n, release=release, uncached=100, **{bucket: 9000})
        for number, (release, bucket) in enumerate(runs)
        for n in range(120)
    ]
    assert [finding["deploy"] for finding in feed(project, records).findings()] == ["bad"]
