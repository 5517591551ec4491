from random import Random

import pytest

from analysis import pipeline
from cachewatch.simulator import ALL_TAGS, DAY, Deploy, Fault, Prompt, Story, agent, chat
from dashboard.queries import Query, extent, is_pending
from ingest import blocks, filing, ledger, purging
from ingest.purging import Target
from ingest.records import to_micros
from ingest.spans import Span
from tests.feeding import call, comparable_findings, judged, moment, new_project
from tests.sources import send


def calls(count, first=0, **fields):
    return [call(number * 60, read=5000, id=f"c{number}", **fields) for number in range(first, first + count)]


def purge(project, *target, **narrowed):
    asked = purging.ask(project, Target(*target, **narrowed), "owner")
    pipeline.catch_up(project)
    asked.refresh_from_db()
    return asked


def total(project):
    return Query(project).totals()["calls"]


def results(project):
    query = Query(project)
    figures = query.totals(), query.groups(["prompt", "release"]), query.series("day"), query.groups(["tenant"])
    return *figures, comparable_findings(project), query.deploys(), extent(project)


@pytest.mark.parametrize("seed", range(3))
def test_a_purged_project_equals_one_that_never_had_the_calls(project, monkeypatch, seed):
    monkeypatch.setattr(blocks, "MAX_CALLS", 700)
    rng = Random(seed)
    story = Story(
        [Prompt("support", chat, 40, completion=0.8), Prompt("coder", agent, 3, completion=0.6)],
        [Deploy(2.4 * DAY, "v2", faults={"support": Fault(volatile="call")})],
        length=5 * DAY,
        seed=seed,
    )
    records = story.records(ALL_TAGS)
    sent = [record for record in records if "usage" in record]
    # A whole prompt, the last days, or a stretch in the middle; and here and there a call of a task that stays.
    in_bulk = [
        lambda place, record: record["prompt"] == "support",
        lambda place, record: place > 0.4,
        lambda place, record: 0.05 < place < 0.35,
    ][seed]
    doomed = {each["id"] for index, each in enumerate(sent) if in_bulk(index / len(sent), each) or rng.random() < 0.02}
    clean = new_project()
    for each in (project, clean):
        send(each, "api", [record for record in records if record.get("id") not in doomed])
    send(project, "file", [record for record in records if record.get("id") in doomed])
    assert comparable_findings(project)

    assert purge(project, "file").removed == len(doomed)
    assert seed != 1 or project.blocks.filter(size=0).exists()
    assert judged(project).equals(judged(clean))
    assert results(project) == results(clean)
    assert bool(comparable_findings(project)) == (seed == 2)


def test_purging_everything_leaves_an_empty_project(project):
    send(project, "api", calls(3, task="t", task_outcome="completed"))
    purge(project, "api")
    assert results(project) == results(new_project())


def test_only_the_named_service_environment_and_range_go(project):
    send(project, "api", calls(5, service="web") + calls(2, 5, service="web", environment="test") + calls(1, 7))
    span = Span(to_micros(moment(60)), to_micros(moment(180)))
    assert purge(project, "otlp").removed == 0
    assert purge(project, "api", span=span).removed == 2
    assert purge(project, "api", service="").removed == 1
    assert purge(project, "api", service="web", environment="test").removed == 2
    assert total(project) == 3


def test_purged_ids_can_be_imported_again(project):
    send(project, "file", calls(3))
    send(project, "api", calls(1, 3))
    purge(project, "file")
    assert send(project, "file", calls(4)) == (3, 1)
    assert total(project) == 4


@pytest.mark.parametrize("round_calls", [1, 1000])
def test_calls_that_waited_go_and_later_ones_stay(project, monkeypatch, round_calls):
    monkeypatch.setattr(filing, "ROUND_CALLS", round_calls)
    send(project, "api", calls(2), analyse=False)
    send(project, "api", calls(2, 2), analyse=False)
    purging.ask(project, Target("api"), "owner")
    send(project, "api", calls(2, 3), analyse=False)
    pipeline.catch_up(project)
    assert (total(project), project.purges.get().removed) == (2, 4)
    assert send(project, "api", calls(2, 3)) == (0, 2)


def test_a_purge_is_pending_work_and_survives_a_crash(project, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CALLS", 2)
    send(project, "api", calls(8))
    purging.ask(project, Target("api"), "owner")
    assert (is_pending(project), total(project)) == (True, 8)
    forget = ledger.forget

    def crash_in_the_second_block(*given):
        if project.purges.get().removed:
            raise SystemError
        forget(*given)

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(ledger, "forget", crash_in_the_second_block)
        pipeline.catch_up(project)
    assert send(project, "api", calls(1, 8)) == (1, 0)
    assert (is_pending(project), total(project), project.purges.get().removed) == (False, 1, 8)
    assert send(project, "api", calls(8)) == (8, 0)
