"""Who asks what, and when. All luck is drawn here, so a replay without the fault meets the same luck."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from cachewatch.simulator.app import Prompt
from cachewatch.simulator.workloads import DAY, HOUR, MINUTE, Turn

_STEP = 5 * MINUTE  # the rate of arrivals is level for this long
_BUSIEST_HOUR = 14
_EPOCH_WEEKDAY = 3


class Luck(NamedTuple):
    rollout: float
    process: float
    toggle: float
    routing: float
    stray: float
    latency: float


class Conversation(NamedTuple):
    number: int
    began: float
    tenant: int | None
    cohort: float  # decides whether a canary serves it
    outcome: str  # empty when it is no task, or is abandoned
    turns: list[tuple[Turn, Luck]]


def conversations(rng: Random, prompt: Prompt, epoch: float, length: float) -> Iterator[Conversation]:
    for number, began in enumerate(_arrivals(rng, prompt, epoch, length)):
        # A few tenants send most of the traffic.
        tenant = int((prompt.tenants + 1) ** rng.random()) - 1 if prompt.tenants else None
        turns = [(turn, Luck(*[rng.random() for _ in Luck._fields])) for turn in prompt.workload(rng)]
        yield Conversation(number, began, tenant, rng.random(), _outcome(rng, prompt), turns)


def _arrivals(rng: Random, prompt: Prompt, epoch: float, length: float) -> Iterator[float]:
    for start in range(0, math.ceil(length), _STEP):
        rate = prompt.per_day / DAY * _rhythm(prompt, epoch + start) * prompt.load(start)
        at = float(start)
        while rate > 0 and (at := at + rng.expovariate(rate)) < min(start + _STEP, length):
            yield at


def _rhythm(prompt: Prompt, moment: float) -> float:
    daily = 1 + prompt.daily_swing * math.cos(math.tau * (moment - _BUSIEST_HOUR * HOUR) / DAY)
    return daily * (prompt.weekend if (moment // DAY + _EPOCH_WEEKDAY) % 7 >= 5 else 1)


def _outcome(rng: Random, prompt: Prompt) -> str:
    if prompt.completion is None:
        return ""
    return "completed" if rng.random() < prompt.completion else rng.choice(["failed", "failed", ""])
