"""Verdicts, findings and advice in plain words."""

from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from typing import Any

from dashboard.formats import moment, money, percent

VERDICTS = {
    "hit": ("Hit", "Read about as much from the cache as expected."),
    "invalidated": ("Invalidated", "The prefix should have been warm, and was not."),
    "expired": ("Expired", "The gap since the last call outlasted the cache's lifetime."),
    "raced": ("Raced", "Started before the call that writes its prefix had produced a token."),
    "first": ("First", "No earlier call had written its prefix."),
    "not_cached": ("Not cached", "Neither read from the cache nor written to it."),
    "too_short": ("Too short", "The whole input is below the model's minimum for caching."),
    "unreported": ("Unreported", "The source gave no cache counters."),
}
CAUSES = {
    "prefix_changes": "The prefix keeps changing",
    "history_rewritten": "History is rewritten",
    "history_not_cached": "History is not cached",
    "caching_off": "Caching is off",
    "below_minimum": "The prefix is too short",
    "ttl_shortened": "The lifetime is shorter",
    "cold_fan_out": "Parallel calls start cold",
    "counters_missing": "Cache counters are missing",
}
ACTIONS = {
    "turn_off": "Turn caching off",
    "turn_on": "Cache what repeats",
    "use_long_ttl": "Use the long lifetime",
    "use_short_ttl": "Use the short lifetime",
    "keep_alive": "Keep the cache alive",
    "warm_before_fan_out": "Warm the cache before fanning out",
    "reach_minimum": "Grow the prefix to the minimum",
    "stabilise_prefix": "Stop the prefix changing",
    "batch_edits": "Edit the prompt less often",
}
_QUIET_AFTER = timedelta(days=2)

Finding = Mapping[str, Any]


def describe(finding: Finding, zone: tzinfo, now: datetime) -> dict[str, Any]:
    is_running = finding["status"] == "open" and now - finding["last_seen_at"] < _QUIET_AFTER
    effect = [_fall(finding), _price(finding, is_running), _ending(finding, is_running, zone)]
    return {
        **finding,
        "headline": _headline(finding, zone),
        "effect": " ".join(filter(None, effect)),
        "cause_title": CAUSES.get(finding["cause"], "Cause unknown"),
        "state": _state(finding, is_running),
        "is_running": is_running,
        "is_urgent": is_running and not finding["expected"],
    }


def advice_title(row: Mapping[str, Any]) -> str:
    return f"{ACTIONS[row['action']]} for {row['prompt'] or 'calls with no prompt tag'}"


def _state(finding: Finding, is_running: bool) -> str:
    if finding["status"] == "withdrawn":
        return "Withdrawn"
    if finding["ended_at"]:
        return f"Fixed by {finding['fixed_by']}" if finding["fixed_by"] else "Ended"
    return "Ongoing" if is_running else "No recent calls"


def _headline(finding: Finding, zone: tzinfo) -> str:
    prompt = finding["prompt"] or "calls with no prompt name"
    when = moment(finding["started_at"], zone)
    if finding["deploy"]:
        kind = "Release" if finding["deploy"] == finding["release"] else "Prompt version"
        return f"{kind} {finding['deploy']} broke caching for {prompt} on {when}."
    if finding["cause"] == "counters_missing":
        return f"Cache counters stopped arriving for {prompt} on {when}."
    return f"Caching got worse for {prompt} on {when}."


def _fall(finding: Finding) -> str:
    before, after = finding["hit_rate_before"], finding["hit_rate_after"]
    if before is None or after is None:
        return ""
    return f"Hit rate {'fell' if after < before else 'went'} from {percent(before, 0)} to {percent(after, 0)}."


def _price(finding: Finding, is_running: bool) -> str:
    total, daily = finding["extra_cost_usd"], finding["extra_cost_per_day_usd"]
    if total is None:
        return "Its cost is unknown."
    cost = f"It has cost {money(total)} so far" if is_running else f"It cost {money(total)}"
    if daily is None or (not is_running and finding["last_seen_at"] - finding["started_at"] < timedelta(days=1)):
        return f"{cost}."
    return f"{cost}, about {money(daily)} a day{'' if is_running else ' while it ran'}."


def _ending(finding: Finding, is_running: bool, zone: tzinfo) -> str:
    if is_running:
        return ""
    if not finding["ended_at"]:
        return f"It was last seen on {moment(finding['last_seen_at'], zone)}, and no call since shows a fix."
    when = moment(finding["ended_at"], zone)
    return f"Fixed by {finding['fixed_by']} on {when}." if finding["fixed_by"] else f"It ended on {when}."
