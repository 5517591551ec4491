"""A fault in plain words."""

from typing import Any

from analysis.core.blame.causes import cause_of, layer_of, lost_share
from analysis.core.blame.state import Fault
from analysis.core.blame.tally import Tally
from ingest.records import DAY, HOUR, to_datetime

_CAUSES = {
    "prefix_changes": "The start of the prompt differs between calls, so what one caches the next cannot read.",
    "history_rewritten": "The shared prefix is still read, but earlier messages change from turn to turn.",
    "history_not_cached": "The cached part stops growing as a conversation goes on, so its history is paid in full.",
    "caching_off": "Calls neither read nor write the cache, so the cache markers are not reaching the provider.",
    "below_minimum": "The prefix is now shorter than the least that this model caches.",
    "ttl_shortened": "Calls after a pause used to find the cache warm and no longer do: its lifetime got shorter.",
    "cold_fan_out": "Calls that share a prefix start together, before the first of them has written it.",
    "counters_missing": "Calls stopped carrying cache counters: hit rate is unknown, and cost an upper bound.",
    "unknown": "Calls that should have found a warm cache missed it. The counters do not show why.",
}
LAYER_NAMES = {
    "tools": "the tool list",
    "system": "the system prompt",
    "settings": "a request setting",
    "messages": "the message history",
}
_GROUPS = {
    "open": "Calls that start on the shared prefix",
    "follow": "Calls that continue a conversation",
    "paused": "Calls after a pause",
}


def describe(fault: Fault) -> dict[str, Any]:
    """A finding's fields."""
    before, after = fault.before, fault.after
    cause, layer = cause_of(fault), layer_of(fault)
    is_priced = after["priced"] > 0 and fault.kind != "silence"
    extra = max(after["extra_usd"], 0.0) if is_priced else None
    explanation = _CAUSES[cause] + (f" What changes is {LAYER_NAMES[layer]}." if layer else "")
    if fault.kind == "drift":
        explanation += " No deploy lines up with it."
    return {
        "kind": "regression" if fault.kind == "regression" else "drift",
        "status": "open" if fault.ended_at is None else "ended",
        "deploy": fault.deploy,
        "release": fault.variant[0],
        "prompt_version": fault.variant[1],
        "cause": cause,
        "layer": layer,
        "started_at": to_datetime(fault.started_at),
        "ended_at": None if fault.ended_at is None else to_datetime(fault.ended_at),
        "last_seen_at": to_datetime(fault.last_at),
        "fixed_by": fault.fixed_by,
        "hit_rate_before": before.ratio("read", "input"),
        "hit_rate_after": None if fault.kind == "silence" else after.ratio("read", "input"),
        "extra_cost_usd": extra,
        "extra_cost_per_day_usd": None
        if extra is None
        else extra * DAY / max(fault.last_at - fault.started_at, HOUR // 6),
        "explanation": explanation,
        "evidence": {
            "before": _side(before),
            "after": _side(after),
            "points": _points(fault),
            "reads": fault.curve.around(fault.started_at, fault.last_at),
        },
    }


def _side(tally: Tally) -> dict[str, float | None]:
    return {
        "calls": tally["calls"],
        "hit_rate": tally.ratio("read", "input"),
        "input_per_call": tally.ratio("input"),
        "read_per_call": tally.ratio("read"),
        "written_per_call": tally.ratio("written"),
        "no_read_share": tally.ratio("blank"),
        "input_cost_per_call_usd": tally.ratio("cost_usd", "priced"),
    }


def _points(fault: Fault) -> list[str]:
    before, after = fault.before, fault.after
    if fault.kind == "silence":
        return [
            f"{after['unreported']:,.0f} calls came without cache counters, after {before['calls']:,.0f} that had them."
        ]
    points = [
        f"{after['calls']:,.0f} calls read {after['read']:,.0f} tokens from the cache. "
        f"Calls of the same size and timing used to read {after['expected']:,.0f}."
    ]
    for group, subject in _GROUPS.items():
        if (share := lost_share(after, group)) is not None and after[f"{group}_calls"] >= 10:
            outcome = f"lost {share:.0%} of their reads" if share >= 0.04 else "read as much as before"
            points.append(f"{subject} {outcome} ({after[f'{group}_calls']:,.0f} calls).")
    if layer := layer_of(fault):
        points.append(
            f"{LAYER_NAMES[layer].capitalize()} changed on {after.ratio(layer):.0%} of calls, "
            f"against {before.ratio(layer) or 0:.0%} before."
        )
    if later := len(fault.carriers[1:]):
        points.append(
            f"{later} later {'deploy' if later == 1 else 'deploys'} kept the fault, and took no blame for it."
        )
    return points
