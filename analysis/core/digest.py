"""Everything that follows from one block of calls and what earlier blocks remembered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

from analysis.core import (
    gaps,
    health,
    history,
    memory,
    pricing,
    releases,
    rollups,
    summary,
    task_costs,
    twins,
    verdicts,
)
from analysis.core.advice import replay, signs
from analysis.core.blame import evidence
from ingest.courtesy import give_way
from ingest.records import BUCKETS, LABELS

Makers = dict[str, Callable[[], pl.DataFrame]]

_KEPT = [
    *("at", *LABELS, *BUCKETS, "input", "kind", "counters", "source", "timed", "tenant", "cache_scope", "service_tier"),
    *("region", "conversation", "task", "task_outcome", "ttft_ms", "duration_ms", "billed_usd", "miss_reason"),
    *("verdict", "expected", "lost", "gap", "follows", "lifetime", "situation", "potential"),
    *("calls", "timings", "lost_long", "lost_short", *pricing.MONEY),
    *(f"{layer}_changed" for layer in evidence.LAYERS),
]
# A row of a summary stands for many calls, or for many times to first token.
_ONE_EACH = [pl.lit(1, pl.Int64).alias("calls"), pl.lit(1, pl.Int64).alias("timings")]
# How the sheets that pages read over long ranges are merged. The first stands for all in deciding when.
MERGES: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    "days": partial(rollups.add_up, keys=["at", *LABELS]),
    "tenants": partial(rollups.add_up, keys=[*rollups.TENANT_LABELS, "tenant"]),
    "replay": signs.add_up,
    "gaps": gaps.add_up,
    **dict.fromkeys(("hours", "crossings", "health", "twins"), pl.DataFrame.rechunk),
}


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
    fresh = traced.tail(calls.height)
    give_way()
    judged = verdicts.judge(fresh)
    parts = replay.split(fresh.with_columns(judged["verdict"]))
    conclusions = pl.concat([judged, parts, evidence.situate(traced).tail(calls.height)], how="horizontal")
    give_way()
    priced = pricing.price(calls.hstack(conclusions).with_columns(_ONE_EACH), terms.price_list)
    folded = rollups.fold(priced)
    judged = folded.with_columns(fresh["follows"]).select(_KEPT)
    makers: Makers = {
        "remembered": partial(memory.remember, calls, traced),
        "evidence": partial(evidence.gather, priced),
        "task_parts": partial(task_costs.parts, judged),
        **_rollups(judged, terms.zone),
        "gaps": partial(gaps.roll_up, judged, "day", terms.zone),
        "replay": partial(signs.gather, folded, terms.zone),
        "crossings": partial(signs.crossings, folded, terms.zone),
        "health": partial(health.survey, priced),
        "twins": partial(twins.find, priced),
    }
    return {"calls": judged, **_made(makers)}


def digest_summary(rows: pl.DataFrame, terms: Terms) -> dict[str, pl.DataFrame]:
    """The sheets that can be made again once a block's raw calls are gone."""
    priced = summary.reprice(rows, terms.price_list)
    return {"priced_summary": priced, **_made(_rollups(priced, terms.zone))}


def _rollups(judged: pl.DataFrame, zone: str) -> Makers:
    return {
        "hours": partial(rollups.roll_up, judged, "hour", zone),
        "days": partial(rollups.roll_up, judged, "day", zone),
        "tenants": partial(rollups.roll_up_tenants, judged, "day", zone),
    }


def _made(makers: Makers) -> dict[str, pl.DataFrame]:
    made = {}
    for name, make in makers.items():
        give_way()
        made[name] = make()
    return made
