"""Believable traffic with a known truth, for the demo, tests and benchmarks. It needs only the standard library.

story = Story(
    [Prompt("support", chat, per_day=300, build=Build(SONNET, system=6000))],
    [Deploy(1 * DAY, "v2"), Deploy(2 * DAY, "v3", faults={"support": Fault(volatile="call")})],
    length=3 * DAY,
)
story.records()         # the contract's records, as dicts
story.extra_cost_usd()  # what the faults cost, by prompt
"""

from cachewatch.simulator.app import Build, Deploy, Fault, Prompt
from cachewatch.simulator.provider import GEMINI, GPT, HAIKU, OPUS, SONNET, Model
from cachewatch.simulator.records import ALL_TAGS, USUAL_TAGS
from cachewatch.simulator.story import Story
from cachewatch.simulator.workloads import DAY, HOUR, MINUTE, agent, approvals, chat, document_job, single_shot

__all__ = [
    "ALL_TAGS",
    "DAY",
    "GEMINI",
    "GPT",
    "HAIKU",
    "HOUR",
    "MINUTE",
    "OPUS",
    "SONNET",
    "USUAL_TAGS",
    "Build",
    "Deploy",
    "Fault",
    "Model",
    "Prompt",
    "Story",
    "agent",
    "approvals",
    "chat",
    "document_job",
    "single_shot",
]
