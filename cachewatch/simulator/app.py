"""The application under watch: its prompts, and what each deploy does to them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cachewatch.simulator.provider import SONNET, Model
from cachewatch.simulator.workloads import Workload


@dataclass(frozen=True)
class Build:
    """How one version of a prompt is put together. Sizes are in tokens."""

    model: Model = SONNET
    tools: int = 0
    system: int = 5000
    ttl: int = 300
    tail_scale: float = 1.0
    pings: tuple[float, float] | None = None  # seconds to wait after a reply or a ping, and when to give up


@dataclass(frozen=True)
class Fault:
    """A mistake that harms caching. The defaults are no mistake."""

    volatile: Literal["call", "minute", "day", "conversation"] | None = None  # a changing value in the system block
    tool_orders: int = 1  # processes that each list the tools in an order of their own
    window: int | None = None  # from this turn on, old messages are edited on every call
    toggles: float = 0.0  # the share of calls that flip a setting and so void the messages
    shards: int = 1  # separate caches that calls are spread over
    ttl: int | None = None  # a shorter lifetime than the build's
    prefix: int | None = None  # the tools and system block cut down to this many tokens
    fan_out: bool = False  # a conversation's calls all start at once
    caching_off: bool = False
    history_unmarked: bool = False  # the last breakpoint stays after the system block
    counters_missing: bool = False  # a gateway leaves the cache counters out


@dataclass(frozen=True)
class Prompt:
    name: str
    workload: Workload
    per_day: float  # conversations
    build: Build = Build()
    service: str = ""
    route: str = ""
    tenants: int = 0
    tenant_prefix: int = 0  # tokens of each tenant's own at the end of the system block, on average
    completion: float | None = None  # makes each conversation a task, and this share of them complete
    daily_swing: float = 0.8  # 0 is level round the clock; 1 stops at night
    weekend: float = 1.0  # multiplies traffic on Saturday and Sunday
    load: Callable[[float], float] = lambda _: 1.0  # multiplies traffic, by seconds since the start


@dataclass(frozen=True)
class Deploy:
    """Edits and faults, by prompt name, last until a later deploy changes them.

    A release name used before brings back what ran under it: a rollback, or a canary's promotion.
    No release name makes it an edit of prompts alone.
    """

    at: float  # seconds since the start
    release: str = ""
    edits: Mapping[str, Build] = field(default_factory=dict)  # each is a new prompt version, with new wording
    faults: Mapping[str, Fault] = field(default_factory=dict)
    fixes: Collection[str] = ()
    share: float = 1.0  # of conversations; below 1, a canary
    service: str = ""  # empty for every service
    description: str = ""


class Running(NamedTuple):
    """One prompt from one deploy on."""

    at: float
    share: float
    release: str
    version: int
    build: Build
    fault: Fault


def timeline(prompt: Prompt, first_release: str, deploys: Sequence[Deploy]) -> list[Running]:
    states = [Running(float("-inf"), 1.0, first_release, 1, prompt.build, Fault())]
    for deploy in sorted(deploys, key=lambda deploy: deploy.at):
        if deploy.service not in ("", prompt.service):
            continue
        state = next((old for old in reversed(states) if old.release == deploy.release), states[-1])
        state = state._replace(at=deploy.at, share=deploy.share, release=deploy.release or state.release)
        if prompt.name in deploy.edits:
            state = state._replace(version=1 + max(old.version for old in states), build=deploy.edits[prompt.name])
        kept = Fault() if prompt.name in deploy.fixes else state.fault
        states.append(state._replace(fault=deploy.faults.get(prompt.name, kept)))
    return states
