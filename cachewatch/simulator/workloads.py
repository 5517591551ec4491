"""The shapes of conversations. Nothing here knows about caches or deploys."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Turn(NamedTuple):
    """One call. Its prompt is tools, system, history and tail, in that order."""

    offset: float  # seconds since the conversation began
    duration: float
    history: int  # cacheable tokens after the system block
    kept: int  # of those, the ones unchanged since the previous turn
    tail: int  # tokens after the last cache breakpoint
    output: int
    tool: str = ""


Workload = Callable[[Random], list[Turn]]


def _around(rng: Random, median: float, spread: float) -> int:
    return max(1, round(rng.lognormvariate(math.log(median), spread)))


def single_shot(rng: Random) -> list[Turn]:
    """Classification or retrieval: a fixed prefix and a fresh tail."""
    return [Turn(0, rng.uniform(1, 5), 0, 0, _around(rng, 700, 0.9), _around(rng, 150, 0.7))]


def chat(rng: Random, pause: float = 45) -> list[Turn]:
    """A person and an assistant, with pauses that sometimes outlast the cache."""
    turns: list[Turn] = []
    offset, history = 0.0, 0
    for _ in range(min(30, 1 + int(rng.expovariate(1 / 6)))):
        kept, duration = history, rng.uniform(2, 9)
        history += _around(rng, 450, 0.9) + (turns[-1].output if turns else 0)
        turns.append(Turn(offset, duration, history, kept, rng.randint(3, 12), _around(rng, 250, 0.7)))
        offset += duration + _around(rng, pause, 1.2)
    return turns


def approvals(rng: Random) -> list[Turn]:
    """An agent that waits minutes for a person between its steps."""
    return chat(rng, pause=420)


def document_job(rng: Random) -> list[Turn]:
    """Several questions about one fresh document: the first alone, then the rest at once."""
    document = _around(rng, 18_000, 0.6)
    return [
        Turn(
            offset=9 + rng.random() if index else 0,
            duration=rng.uniform(4, 8),
            history=document,
            kept=document if index else 0,
            tail=_around(rng, 80, 0.5),
            output=_around(rng, 300, 0.5),
        )
        for index in range(rng.randint(4, 9))
    ]


_TOOL_RESULT_TOKENS = {"read_file": 2200, "search": 700, "edit_file": 150, "run_tests": 1200}
_COMPACT_AT = 120_000


def agent(rng: Random) -> list[Turn]:
    """A tool loop: quick steps, the odd wait for a person, and a summary in place of a history grown too long."""
    turns: list[Turn] = []
    offset, kept, history, tool = 0.0, 0, _around(rng, 2500, 0.7), ""
    for _ in range(min(150, 2 + _around(rng, 16, 0.8))):
        output = _around(rng, 280, 0.9)
        duration = 2 + output / 70
        turns.append(Turn(offset, duration, history, kept, rng.randint(2, 9), output, tool))
        tool = rng.choice(list(_TOOL_RESULT_TOKENS))
        offset += duration + _around(rng, 240 if rng.random() < 0.05 else 2, 1.0)
        kept, history = history, history + output + _around(rng, _TOOL_RESULT_TOKENS[tool], 0.9)
        if history > _COMPACT_AT:
            kept, history = 0, _around(rng, 6000, 0.3)
    return turns
