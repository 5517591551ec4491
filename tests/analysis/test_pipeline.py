from itertools import pairwise
from random import Random

import pytest

from analysis import pipeline
from cachewatch.simulator import ALL_TAGS, DAY, GPT, Build, Deploy, Fault, Prompt, Story, agent, chat, single_shot
from dashboard.queries import Query, is_pending
from ingest import blocks, database
from tests.feeding import call, comparable_findings, feed, judged, new_project, post


def results(project):
    query = Query(project)
    return query.totals(), query.groups(["prompt", "release"]), query.series("day"), query.groups(["tenant"])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.any_database) for seed in (1, 2))])
def test_late_shuffled_and_repeated_records_give_the_same_figures(project, monkeypatch, seed):
    rng = Random(seed)
    story = Story(
        [
            Prompt("support", chat, 40, tenants=4, tenant_prefix=1500 * (seed % 2), completion=0.8),
            Prompt("labels", single_shot, 120, Build(GPT)),
            Prompt("coder", agent, 3, Build(ttl=3600), completion=0.6),
        ],
        [
            Deploy(1.5 * DAY, "v2", edits={"labels": Build(GPT)}),
            Deploy(4.4 * DAY, "v3", faults={"support": Fault(volatile="call")}),
        ],
        length=8 * DAY,
        seed=seed,
    )
    records = story.records(ALL_TAGS - {rng.choice(["release", "conversation"])})
    feed(project, records)

    # Smaller blocks too: where their edges fall must not matter.
    monkeypatch.setattr(blocks, "MAX_CALLS", 400)
    calls = [record for record in records if "usage" in record]
    partial = [
        {**call(id=record["id"], output=1), "timestamp": rng.choice(calls)["timestamp"]}
        for record in rng.sample(calls, 20)
    ]
    arrivals = [*records, *rng.sample(records, 200), *partial]
    rng.shuffle(arrivals)
    late = new_project()
    cuts = [0, len(arrivals) // 2, len(arrivals) - 12, len(arrivals) - 3, len(arrivals) - 1, None]
    for first, last in pairwise(cuts):
        feed(late, arrivals[first:last])

    assert judged(late).equals(judged(project))
    assert results(late) == results(project)
    assert comparable_findings(late) == comparable_findings(project) != []


def test_a_late_call_changes_the_verdict_of_the_next_one_days_later(project):
    feed(project, [call(2.5 * DAY, write=9000, conversation="c")])
    feed(project, [call(0, write=8000, conversation="c")])
    assert judged(project)["verdict"].to_list() == ["first", "expired"]


def test_work_is_pending_until_it_is_in_the_figures(project):
    post(project, [call(read=5000)])
    assert is_pending(project)
    for stage in pipeline.STAGES:
        assert pipeline.stages_due(project)[0] == stage
        pipeline.advance(project, stage, lambda done, total: None)
    assert (is_pending(project), Query(project).totals()["calls"]) == (False, 1)


def test_a_rebuild_makes_lost_sheets_again_and_keeps_finding_ids(project):
    story = Story(
        [Prompt("labels", single_shot, 800)], [Deploy(0.6 * DAY, "v2", faults={"labels": Fault(volatile="call")})]
    )
    before = feed(project, story.records()).findings(), results(project)
    project.sheets.all().delete()
    pipeline.rebuild(project)
    pipeline.catch_up(project)
    assert (Query(project).findings(), results(project)) == before


def test_the_lock_is_free_again_after_a_failed_job(project, monkeypatch):
    post(project, [call(read=5000)])
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "write", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            pipeline.catch_up(project)
    with database.exclusive(f"project-{project.pk}-file", wait=False) as held:
        assert held
    pipeline.catch_up(project)
    assert Query(project).totals()["calls"] == 1


@pytest.mark.parametrize("seed", range(2))
def test_stages_in_any_order_beside_arriving_calls_end_with_the_same_figures(project, monkeypatch, seed):
    """Workers take a project's stages side by side, so any one can run while the others are half done."""
    monkeypatch.setattr(blocks, "MAX_CALLS", 150)
    deploys = [Deploy(1.5 * DAY, "v2", faults={"support": Fault(volatile="call")})]
    records = Story([Prompt("support", chat, 80, completion=0.8)], deploys, 2 * DAY).records()
    rng, racing = Random(seed), new_project()
    waiting = [records[first : first + 100] for first in range(0, len(records), 100)]

    def interrupt(running, depth):
        if waiting and rng.random() < 0.5:
            post(racing, waiting.pop(rng.randrange(min(3, len(waiting)))))
        stage = rng.choice([stage for stage in pipeline.STAGES if stage not in running])
        pipeline.STAGES[stage][1](racing, lambda done, total: depth and interrupt({*running, stage}, depth - 1))

    while waiting or is_pending(racing):
        interrupt(set(), 2)
    feed(project, records)
    assert results(racing) == results(project)
    assert comparable_findings(racing) == comparable_findings(project) != []
