"""Plays one prompt's conversations through its deploys and a provider's cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cachewatch.simulator.app import Prompt, Running
from cachewatch.simulator.provider import Breakpoint, Cache, Tokens
from cachewatch.simulator.traffic import Conversation, Luck
from cachewatch.simulator.workloads import DAY, HOUR, MINUTE, Turn

ROLLOUT = 4 * MINUTE  # old and new processes both answer for this long


class Request(NamedTuple):
    at: float
    prompt: Prompt
    running: Running
    conversation: Conversation
    position: int
    turn: Turn
    luck: Luck
    ping: int = 0  # the number of the keep-alive ping after this turn; 0 for the turn itself


class Layers(NamedTuple):
    """Values that are equal when that part of the prompt is."""

    tools: object
    system: object
    settings: object


class Served(NamedTuple):
    request: Request
    layers: Layers
    rewrites: int  # how often the conversation's history has been edited so far
    tokens: Tokens
    ttft: float


def requests(prompt: Prompt, conversations: Iterable[Conversation], timeline: Sequence[Running]) -> list[Request]:
    """In order of time."""
    timed = []
    for conversation in conversations:
        states = [state for state in reversed(timeline) if conversation.cohort < state.share]
        for position, (turn, luck) in enumerate(conversation.turns):
            at = conversation.began + turn.offset
            running = next(state for state in states if at >= state.at + ROLLOUT * luck.rollout)
            if running.fault.fan_out:
                at = conversation.began + luck.routing * 0.2
            timed.append(Request(at, prompt, running, conversation, position, turn, luck))
    timed.sort(key=lambda request: request.at)
    return sorted([*timed, *_pings(timed)], key=lambda request: request.at)


def _pings(timed: Sequence[Request]) -> Iterator[Request]:
    """For each conversation, or for the shared prefix where calls have no history, until its next call."""
    next_at: dict[int | None, float] = {}
    for request in reversed(timed):
        turn, plan = request.turn, request.running.build.pings
        kept_warm = request.conversation.number if turn.history else None
        interval, cut_off = plan or (1, 0)
        for number in range(1, math.ceil(cut_off / interval) + 1):
            at = request.at + turn.duration + number * interval
            if at < next_at.get(kept_warm, math.inf):
                luck = request.luck._replace(stray=(request.luck.stray * 997 * number) % 1)
                yield request._replace(
                    at=at, ping=number, luck=luck, turn=turn._replace(duration=1, kept=turn.history, tail=5, output=1)
                )
        next_at[kept_warm] = request.at


def serve(timed: Iterable[Request], outage: Callable[[float], float]) -> Iterator[Served]:
    cache = Cache()
    rewrites: dict[int, int] = {}
    for request in timed:
        at, _, running, conversation, position, turn, luck, _ = request
        build, fault, model = running.build, running.fault, running.build.model
        layers, ttl = _layers(request), fault.ttl or build.ttl
        kept = 0 if fault.window is not None and position >= fault.window else turn.kept
        rewrites[conversation.number] = rewrites.get(conversation.number, 0) + (position > 0 and not kept)
        marks, prefix = _breakpoints(request, layers, kept)
        total = prefix + turn.history + round(turn.tail * build.tail_scale)
        read, cached = cache.call(model, at, at + _ttft(request, total), ttl, marks)
        if luck.stray < model.stray_misses + outage(at):
            read = 0
        write = cached - read if model.bills_writes else 0
        short, long = (0, write) if ttl >= HOUR else (write, 0)
        tokens = Tokens(total - read - write, read, short, long, turn.output)
        yield Served(request, layers, rewrites[conversation.number], tokens, _ttft(request, total - read))


def _ttft(request: Request, unread: int) -> float:
    return min(request.turn.duration, (0.35 + unread / 25_000) * (0.8 + 0.6 * request.luck.latency))


def _layers(request: Request) -> Layers:
    at, prompt, running, conversation, position, _, luck, _ = request
    fault = running.fault
    changing = {
        None: None,
        "call": (conversation.number, position),
        "minute": at // MINUTE,
        "day": at // DAY,
        "conversation": conversation.number,
    }[fault.volatile]
    return Layers(
        (prompt.name, running.build.tools, fault.prefix, int(luck.process * fault.tool_orders)),
        (prompt.name, running.version, fault.prefix, changing, conversation.tenant if prompt.tenant_prefix else None),
        luck.toggle < fault.toggles,
    )


def _breakpoints(request: Request, layers: Layers, kept: int) -> tuple[list[Breakpoint], int]:
    """Where the request asks to be cached, and how long it is before the history."""
    _, prompt, running, conversation, _, turn, luck, _ = request
    build, fault = running.build, running.fault
    own = round(prompt.tenant_prefix * (0.5 + (conversation.tenant or 0) * 0.618 % 1))
    tools, prefix = (build.tools, build.tools + build.system + own) if fault.prefix is None else (0, fault.prefix)
    shard = int(luck.routing * fault.shards)
    marks = [Breakpoint((shard, layers.tools), tools, tools), Breakpoint((shard, layers[:2]), prefix, prefix)]
    if turn.history and not fault.history_unmarked:
        marks.append(Breakpoint((shard, layers, conversation.number), prefix + turn.history, prefix + kept))
    return [] if fault.caching_off else marks, prefix
