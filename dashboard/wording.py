"""Verdicts and findings in plain words."""

from collections.abc import Mapping
from datetime import tzinfo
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

Finding = Mapping[str, Any]


def describe(finding: Finding, zone: tzinfo) -> dict[str, Any]:
    return {
        **finding,
        "headline": _headline(finding, zone),
        "effect": " ".join(filter(None, [_fall(finding), _price(finding), _ending(finding, zone)])),
        "cause_title": CAUSES.get(finding["cause"], "Cause unknown"),
    }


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


def _price(finding: Finding) -> str:
    total, daily = finding["extra_cost_usd"], finding["extra_cost_per_day_usd"]
    if total is None:
        return "Its cost is unknown."
    cost = f"It cost {money(total)}" if finding["ended_at"] else f"It has cost {money(total)} so far"
    return f"{cost}." if daily is None else f"{cost}, about {money(daily)} a day."


def _ending(finding: Finding, zone: tzinfo) -> str:
    if not finding["ended_at"]:
        return ""
    when = moment(finding["ended_at"], zone)
    return f"Fixed by {finding['fixed_by']} on {when}." if finding["fixed_by"] else f"It ended on {when}."
