"""Five weeks of an online shop's traffic, with one break that was rolled back and one that is still costing money."""

from dataclasses import replace
from datetime import datetime, timedelta

from cachewatch.simulator.app import Build, Deploy, Fault, Prompt
from cachewatch.simulator.provider import GEMINI, GPT, OPUS, SONNET
from cachewatch.simulator.story import Story
from cachewatch.simulator.workloads import DAY, HOUR, agent, approvals, chat, document_job, single_shot

DAYS = 35
GUILTY_RELEASE = "9f2c1ab"
ROLLED_BACK_RELEASE = "d41e7c0"

_SUPPORT = Build(SONNET, tools=3200, system=21_000)
_AGENT = Build(OPUS, tools=9000, system=6500)
_SEARCH = Build(GPT, system=5200, ttl=600)


def _growth(seconds: float) -> float:
    return 0.85 + 0.3 * seconds / (DAYS * DAY)


_PROMPTS = (
    Prompt("support-chat", chat, 210, _SUPPORT, "helpdesk", "/chat", 40, completion=0.86, weekend=0.7, load=_growth),
    Prompt("refund-agent", approvals, 18, Build(SONNET, 2400, 5000), "helpdesk", "/refunds", 40, completion=0.92),
    Prompt("code-review", agent, 26, _AGENT, "devtools", "/reviews", completion=0.78, weekend=0.3),
    Prompt("product-search", single_shot, 620, _SEARCH, "storefront", "/search", 40, daily_swing=0.6, load=_growth),
    Prompt("invoice-reader", document_job, 30, Build(GEMINI, system=2600), "billing", "/invoices", 12, weekend=0.4),
)


def _deploy(day: int, hour: float, service: str, release: str, description: str) -> Deploy:
    return Deploy(day * DAY + hour * HOUR, release, service=service, description=description)


_DEPLOYS = (
    _deploy(2, 10.3, "helpdesk", "4be09d2", "Retry ticket look-ups that time out"),
    _deploy(5, 15.1, "devtools", "b7a3f15", "Skip generated files in reviews"),
    replace(
        _deploy(8, 11.6, "storefront", "61c8e9a", "Rank by stock, and pass more products to the model"),
        edits={"product-search": replace(_SEARCH, tail_scale=1.4)},
    ),
    replace(
        _deploy(11, 9.7, "helpdesk", "e25d6b8", "Reword the returns policy"),
        edits={"support-chat": replace(_SUPPORT, system=22_400)},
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
    return Story(_PROMPTS, _DEPLOYS, (now - start).total_seconds(), start, first_release="18c5e03")
