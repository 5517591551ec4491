import pytest

from cachewatch.simulator import DAY, Build, Deploy, Fault, Prompt, Story, chat
from tests.feeding import feed

SUPPORT = Prompt("support", chat, 200)


def test_a_plain_break_is_blamed_on_its_deploy_and_priced(project):
    deploys = [
        Deploy(0.5 * DAY, "v2"),
        Deploy(1.4 * DAY, "v3", faults={"support": Fault(volatile="call")}),
        Deploy(1.7 * DAY, "v4"),
    ]
    story = Story([SUPPORT], deploys, length=2 * DAY)
    (finding,) = feed(project, story.records()).findings()
    assert (finding["kind"], finding["deploy"], finding["cause"], finding["status"]) == (
        "regression",
        "v3",
        "prefix_changes",
        "open",
    )
    assert finding["extra_cost_usd"] == pytest.approx(story.extra_cost_usd()["support"], rel=0.1)


def test_the_warm_up_after_an_ordinary_deploy_is_no_finding(project):
    deploys = [Deploy(n * DAY / 5, f"r{n}", edits={"support": Build()}) for n in range(1, 10)]
    assert feed(project, Story([SUPPORT], deploys, length=2 * DAY).records()).findings() == []
