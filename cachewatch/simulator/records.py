"""Served calls as the records that an application would send."""

from collections.abc import Set
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from cachewatch.simulator.play import Served
from cachewatch.simulator.provider import bare_usage

Record = dict[str, Any]

# Optional fields of a call, and "deploys" for deploy records. Without "task" there are no task ends either.
ALL_TAGS = frozenset(
    ("id", "provider", "environment", "service", "prompt", "prompt_version", "release", "route", "tool")
) | {"tenant", "conversation", "task", "ttft_ms", "duration_ms", "fingerprint", "deploys"}
USUAL_TAGS = ALL_TAGS - {"fingerprint"}


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def call(served: Served, epoch: float, environment: str, run: str, tags: Set[str]) -> Record:
    at, prompt, running, conversation, position, turn, _, ping = served.request
    model, name = running.build.model, _name(served, run)
    optional = {
        "id": f"{name}-{position}" + (f"-ping-{ping}" if ping else ""),
        "provider": model.provider,
        "environment": environment,
        "service": prompt.service,
        "prompt": prompt.name,
        "prompt_version": f"v{running.version}",
        "release": running.release,
        "route": prompt.route,
        "tool": turn.tool,
        "tenant": conversation.tenant is not None and f"tenant-{conversation.tenant + 1:03}",
        "conversation": turn.history and name,
        "task": prompt.completion is not None and name,
        "ttft_ms": round(served.ttft * 1000),
        "duration_ms": round(turn.duration * 1000),
        "fingerprint": "fingerprint" in tags and _fingerprint(served),
    }
    usage = bare_usage(served.tokens) if running.fault.counters_missing else model.usage(served.tokens)
    sent = {tag: value for tag, value in optional.items() if value and tag in tags}
    sent |= {"kind": "keepalive"} if ping else {}
    return {"timestamp": timestamp(epoch + at), "model": model.name, "usage": usage, **sent}


def task_end(served: Served, epoch: float, run: str) -> Record | None:
    """The record that follows a task's last call."""
    at, _, _, conversation, position, turn, _, ping = served.request
    if ping or not conversation.outcome or position < len(conversation.turns) - 1:
        return None
    ended = timestamp(epoch + at + turn.duration)
    return {"type": "task", "timestamp": ended, "task": _name(served, run), "outcome": conversation.outcome}


def digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=6).hexdigest()


def _name(served: Served, run: str) -> str:
    return f"{served.request.prompt.name}-{run}-{served.request.conversation.number}"


def _fingerprint(served: Served) -> Record:
    request = served.request
    hashes: Record = {layer: digest(value) for layer, value in served.layers._asdict().items()}
    if request.turn.history:
        # Turns that add nothing, as in a fan-out over one document, add no message.
        lengths = sorted({turn.history for turn, _ in request.conversation.turns[: request.position + 1]})
        history = (request.prompt.name, request.conversation.number, served.rewrites)
        hashes["messages"] = [digest((history, length)) for length in lengths if length <= request.turn.history]
    return hashes
