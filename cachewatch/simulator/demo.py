"""Five weeks of an online shop's traffic, with a break that was rolled back, one that is still costing money,
some waste that no deploy caused, and one piece of advice that was followed.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from cachewatch.simulator.app import Build, Deploy, Fault, Prompt
from cachewatch.simulator.provider import GEMINI, GPT, OPUS, SONNET
from cachewatch.simulator.records import ALL_TAGS, Record
from cachewatch.simulator.story import Story
from cachewatch.simulator.workloads import DAY, HOUR, agent, approvals, chat, document_job, single_shot

DAYS = 35
GUILTY_RELEASE = "9f2c1ab"
ROLLED_BACK_RELEASE = "d41e7c0"
_FIRST_RELEASE = "18c5e03"

_SUPPORT = Build(SONNET, tools=3200, system=26_000)
_REFUNDS = Build(SONNET, tools=4400, system=19_000)
_AGENT = Build(OPUS, tools=9000, system=6500)
_SEARCH = Build(GPT, system=5200, ttl=600)
_OFFICE_HOURS: dict[str, Any] = {"daily_swing": 1.0, "weekend": 0.3}


def _growth(seconds: float) -> float:
    return 0.85 + 0.3 * seconds / (DAYS * DAY)


_PROMPTS = (
    Prompt("support-chat", chat, 170, _SUPPORT, "helpdesk", "/chat", 40, completion=0.86, weekend=0.7, load=_growth),
    Prompt("refund-agent", approvals, 18, _REFUNDS, "helpdesk", "/refunds", 40, completion=0.92),
    Prompt("code-review", agent, 26, _AGENT, "devtools", "/reviews", completion=0.78, weekend=0.3),
    Prompt("product-search", single_shot, 300, _SEARCH, "storefront", "/search", 40, daily_swing=0.3, load=_growth),
    Prompt("invoice-reader", document_job, 14, Build(GEMINI, system=2600), "billing", "/invoices", 12, weekend=0.4),
    Prompt("contract-reader", document_job, 7, Build(OPUS, system=5000), "catalogue", "/contracts", **_OFFICE_HOURS),
    Prompt("listing-writer", single_shot, 80, Build(SONNET, system=24_000), "catalogue", "/listings", **_OFFICE_HOURS),
)


def _deploy(day: int, hour: float, service: str, release: str, description: str) -> Deploy:
    return Deploy(day * DAY + hour * HOUR, release, service=service, description=description)


_DEPLOYS = (
    replace(
        _deploy(0, 0, "catalogue", _FIRST_RELEASE, "Write listings and read contracts"),
        faults={"listing-writer": Fault(caching_off=True), "contract-reader": Fault(fan_out=True)},
    ),
    _deploy(2, 10.3, "helpdesk", "4be09d2", "Retry ticket look-ups that time out"),
    _deploy(5, 15.1, "devtools", "b7a3f15", "Skip generated files in reviews"),
    replace(
        _deploy(8, 11.6, "storefront", "61c8e9a", "Rank by stock, and pass more products to the model"),
        edits={"product-search": replace(_SEARCH, tail_scale=1.4)},
    ),
    replace(
        _deploy(10, 10.2, "helpdesk", "f60b3d9", "Cache the refund agent for an hour"),
        edits={"refund-agent": replace(_REFUNDS, ttl=HOUR)},
    ),
    replace(
        _deploy(11, 9.7, "helpdesk", "e25d6b8", "Reword the returns policy"),
        edits={"support-chat": replace(_SUPPORT, system=27_400)},
    ),
    _deploy(14, 13.2, "devtools", "0c9b4f7", "Post review comments in one batch"),
    replace(
        _deploy(17, 9.4, "devtools", ROLLED_BACK_RELEASE, "Trim old tool results from the history"),
        faults={"code-review": Fault(window=3)},
    ),
    _deploy(19, 16.5, "devtools", "0c9b4f7", "Roll back the history trimming"),
    _deploy(22, 10.9, "billing", "a8f1d36", "Accept credit notes"),
    _deploy(25, 14.4, "helpdesk", "73d0a5e", "Upgrade the Anthropic SDK"),
    replace(
        _deploy(28, 11.2, "devtools", "5e6f2c4", "Add a tool that runs the linter"),
        edits={"code-review": replace(_AGENT, tools=9600)},
    ),
    _deploy(30, 15.8, "storefront", "c3197be", "Handle empty queries"),
    replace(
        _deploy(32, 14.08, "helpdesk", GUILTY_RELEASE, "Tell the assistant the current date and time"),
        faults={"support-chat": Fault(volatile="call")},
    ),
    _deploy(34, 10.5, "helpdesk", "2ad84f9", "Fix the typing indicator"),
)


def story(now: datetime) -> Story:
    """It starts at a midnight, so that deploys fall in office hours, and the guilty one two to three days ago."""
    guilty = next(deploy for deploy in _DEPLOYS if deploy.release == GUILTY_RELEASE)
    start = (now - timedelta(days=2, seconds=guilty.at)).replace(hour=0, minute=0, second=0, microsecond=0)
    return Story(_PROMPTS, _DEPLOYS, (now - start).total_seconds(), start, first_release=_FIRST_RELEASE)


def records(now: datetime) -> list[Record]:
    """Only the guilty prompt sends fingerprints, so that findings are shown both with and without them."""
    whole = story(now)
    guilty, *others = whole.prompts
    found = _with_only(whole, others).records() + _with_only(whole, [guilty]).records(ALL_TAGS - {"deploys"})
    return sorted(found, key=lambda record: record["timestamp"])


def _with_only(whole: Story, prompts: list[Prompt]) -> Story:
    names = {prompt.name for prompt in prompts}
    deploys = [
        replace(
            deploy,
            edits={name: build for name, build in deploy.edits.items() if name in names},
            faults={name: fault for name, fault in deploy.faults.items() if name in names},
        )
        for deploy in whole.deploys
    ]
    return replace(whole, prompts=prompts, deploys=deploys)
