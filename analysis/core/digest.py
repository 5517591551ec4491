"""Everything that follows from one block of calls and what earlier blocks remembered."""

from dataclasses import dataclass

import polars as pl

from analysis.core import health, history, pricing, releases, rollups, task_costs, twins, verdicts
from analysis.core.blame import evidence
from ingest.records import BUCKETS, LABELS

_KEPT = [
    *("at", *LABELS, *BUCKETS, "input", "kind", "counters", "source", "timed", "tenant", "cache_scope", "service_tier"),
    *("region", "conversation", "task", "task_outcome", "ttft_ms", "duration_ms", "billed_usd", "miss_reason"),
    *("verdict", "expected", "lost", "gap", "lifetime", "situation", "potential", "cost", "full_cost", "waste"),
    *(f"{layer}_changed" for layer in evidence.LAYERS),
]


@dataclass(frozen=True)
class Terms:
    """What a project's calls are judged by."""

    zone: str
    deploys: pl.DataFrame
    price_list: pricing.PriceList
    rules_for: history.RulesFor


def digest(calls: pl.DataFrame, remembered: list[pl.DataFrame], terms: Terms) -> dict[str, pl.DataFrame]:
    """A block's sheets, by name."""
    calls = history.with_rules(releases.label(calls, terms.deploys), terms.rules_for)
    traced = history.trace(calls, remembered)
    conclusions = verdicts.judge(traced).hstack(evidence.situate(traced)).tail(calls.height)
    priced = pricing.price(calls.hstack(conclusions), terms.price_list)
    judged = rollups.fold(priced.select(_KEPT))
    return {
        "calls": judged,
        "remembered": history.remember(traced),
        "evidence": evidence.gather(priced),
        "task_parts": task_costs.parts(judged),
        "hours": rollups.roll_up(judged, "hour", terms.zone),
        "days": rollups.roll_up(judged, "day", terms.zone),
        "tenants": rollups.roll_up_tenants(judged, "day", terms.zone),
        "health": health.survey(priced),
        "twins": twins.find(priced),
    }
