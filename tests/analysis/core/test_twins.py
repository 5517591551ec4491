from random import Random

import pytest

from cachewatch.simulator import ALL_TAGS, DAY, Prompt, Story, agent, chat, single_shot
from dashboard.health.report import Report
from tests.feeding import call
from tests.sources import send

pytestmark = pytest.mark.any_database


def requests(count=100, **fields):
    rng = Random(1)
    return [
        {"seconds": 7 * number, "uncached": rng.randrange(500, 9000), "output": rng.randrange(20, 600), **fields}
        for number in range(count)
    ]


def calls(asked, later=0, **fields):
    return [call(**each | {"seconds": each["seconds"] + later} | fields) for each in asked]


def doubled(project):
    return [([side["source"] for side in row["sides"]], row["pairs"]) for row in Report(project).doubled]


def test_one_source_that_repeats_itself_is_found(project):
    send(project, "api", calls(requests(duration_ms=900)) + calls(requests(duration_ms=902), 0.01))
    assert doubled(project) == [(["api"], 100)]


def test_two_sources_are_found_though_they_spell_the_model_and_date_the_call_differently(project):
    send(project, "otlp", calls(requests(), duration_ms=4000))
    send(project, "litellm", calls(requests(), 4, model="anthropic/claude-sonnet-4-6", prompt=""))
    assert doubled(project) == [(["litellm", "otlp"], 100)]


def test_a_repeated_id_is_no_twin(project):
    for source in ("api", "otlp"):
        send(project, source, [each | {"id": str(number)} for number, each in enumerate(calls(requests()))])
    assert doubled(project) == []


def test_shadow_traffic_in_another_environment_is_no_twin(project):
    send(project, "api", calls(requests(), environment="prod"))
    send(project, "otlp", calls(requests(), environment="staging"))
    assert doubled(project) == []


@pytest.mark.parametrize(
    "branches",
    [
        [{}, {}, {}],
        [{}, {"output": 601}],
        [{"output": 256}, {"output": 256}],
        [{"duration_ms": 900}, {"duration_ms": 1100}],
        [{"conversation": "a"}, {"conversation": "b"}],
    ],
    ids=["three alike", "sampled", "cut at a limit", "timed apart", "subagents"],
)
def test_fan_out_is_not_taken_for_twins(project, branches):
    send(project, "api", [each for branch in branches for each in calls(requests(), **branch)])
    assert doubled(project) == []


@pytest.mark.parametrize(("sizes", "seconds"), [(1, 600), (1, 86_400), (40, 86_400), (1200, 2), (1200, 600)])
def test_classifier_calls_are_not_taken_for_twins(project, sizes, seconds):
    rng = Random(sizes)
    for source in ("api", "otlp"):
        sent = [call(rng.uniform(0, seconds), uncached=300 + rng.randrange(sizes), output=1) for _ in range(600)]
        send(project, source, sent)
    assert doubled(project) == []


def test_ordinary_traffic_has_no_twins(project):
    prompts = [Prompt("a", chat, 60), Prompt("b", single_shot, 2000), Prompt("c", agent, 10)]
    send(project, "api", Story(prompts, [], length=DAY, seed=1).records(ALL_TAGS))
    assert doubled(project) == []
