"""Sums over priced calls that can be added to each other, and the figures that follow from them."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from analysis.core.pricing import dollars
from analysis.core.verdicts import VERDICTS, WASTEFUL
from ingest.records import BUCKETS, LABELS, Counters

Grain = Literal["minute", "hour", "day"]
Figures = dict[str, Any]

OTHER = "(other)"
FOLDED = ("route", "tool")
# Releases and tools would make a tenants' rollup nearly as long as its calls.
TENANT_LABELS = [label for label in LABELS if label not in ("release", "tool")]
MAX_VALUES = 100  # of a folded label, in one block
# A bin's middle is within 1% of every time in it.
_BIN_RATIO = 1.02

_verdict = pl.col("verdict")
_is_normal = pl.col("kind") == "normal"
_is_reported = pl.col("counters") != Counters.NONE
_is_rated = _is_normal & _is_reported
_is_listed = pl.col("full_cost").is_not_null()


def _money(name: str, condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(name).otherwise(0)


_COUNTED = {
    "rated_hits": _is_rated & (_verdict == "hit"),
    "rated_invalidated": _is_rated & (_verdict == "invalidated"),
    "priced": pl.col("cost").is_not_null(),
    "listed": _is_listed,
    **{verdict: _verdict == verdict for verdict in VERDICTS},
}
_SUMS: dict[str, pl.Expr] = {
    **{name: pl.col(name) for name in ("calls", *BUCKETS)},
    "rated_read": pl.col("cache_read") * _is_rated,
    "rated_input": pl.col("input") * _is_rated,
    **{name: pl.col("calls") * condition for name, condition in _COUNTED.items()},
}
_MONEY: dict[str, pl.Expr] = {
    "cost": pl.col("cost"),
    "full_cost": pl.coalesce("full_cost", "cost"),
    "output_cost": pl.col("output_cost"),
    "upper_bound": _money("cost", ~_is_reported & ~pl.col("is_billed")),
    "warm_up": _money("waste", _verdict == "first"),
    **{f"{verdict}_waste": _money("waste", _verdict == verdict) for verdict in WASTEFUL},
}
SUMS = [*_SUMS, *_MONEY]
BRIEF = ["calls", "priced", "cost", "rated_read", "rated_input"]


def floor_time(at: pl.Expr, grain: Grain, zone: str) -> pl.Expr:
    """The start of the minute, hour or day, on the zone's clock."""
    every = {"minute": "1m", "hour": "1h", "day": "1d"}[grain]
    return at.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone).dt.truncate(every).dt.epoch("us")


def fold(calls: pl.DataFrame) -> pl.DataFrame:
    """Where a route or tool has too many values, keep the busiest ones that repeat."""
    for name in FOLDED:
        if calls[name].n_unique() > MAX_VALUES:
            counts = calls[name].value_counts().filter(pl.col("count") > 1).sort("count", name, descending=True)
            is_kept = pl.col(name).is_in(counts[name].head(MAX_VALUES).implode()) | (pl.col(name) == "")
            calls = calls.with_columns(pl.when(is_kept).then(name).otherwise(pl.lit(OTHER)).alias(name))
    return calls


def _terms(calls: pl.DataFrame, keys: list[str], grain: Grain, zone: str) -> pl.LazyFrame:
    return calls.lazy().select(
        floor_time(pl.col("at"), grain, zone),
        *(pl.col(key).cast(pl.Categorical) for key in keys),
        *(term.cast(pl.Int64).alias(name) for name, term in _SUMS.items()),
        *(term.cast(pl.Int128).fill_null(0).alias(name) for name, term in _MONEY.items()),
        "timings",
        # The lowest bit tells warm from cold.
        ttft=pl.when(_is_rated).then(_bin_of(pl.col("ttft_ms")) * 2 + (_verdict == "hit")).cast(pl.Int16),
    )


def roll_up(calls: pl.DataFrame, grain: Grain, zone: str) -> pl.DataFrame:
    """A row for each stretch of time and set of labels, with a histogram of times to first token."""
    keys = ["at", *LABELS]
    terms = _terms(calls, list(LABELS), grain, zone).collect()
    sums = terms.group_by(keys).agg(pl.col(SUMS).sum())
    bins = (
        terms.drop_nulls("ttft")
        .group_by(*keys, "ttft")
        .agg(ttft_calls=pl.col("timings").sum().cast(pl.UInt32))
        .group_by(keys)
        .agg("ttft", "ttft_calls")
    )
    return sums.join(bins, on=keys, how="left")


def roll_up_tenants(
    calls: pl.DataFrame, grain: Grain, zone: str, labels: Sequence[str] = TENANT_LABELS
) -> pl.DataFrame:
    """A row for each tenant and set of labels, whatever the time."""
    keys = [*labels, "tenant"]
    return (
        _terms(calls, keys, grain, zone).group_by(keys).agg(pl.col(BRIEF).sum()).filter(pl.col("calls") > 0).collect()
    )


def add_up(rollup: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """A rollup by fewer keys, or by the same ones where rows repeat them."""
    # One constant key, so that there are rows only where there were some.
    by = [*keys] or ["all"]
    rows = rollup.lazy() if keys else rollup.lazy().with_columns(all=0)
    sums = rows.group_by(by).agg(pl.col(name for name in rollup.columns if name in SUMS).sum())
    if "ttft" in rollup.columns:
        bins = rows.select(*by, "ttft", "ttft_calls").drop_nulls("ttft").explode("ttft", "ttft_calls")
        bins = bins.group_by(*by, "ttft").agg(pl.col("ttft_calls").sum()).group_by(by).agg("ttft", "ttft_calls")
        sums = sums.join(bins, on=by, how="left")
    return sums.collect()


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def brief_figures(sums: dict[str, int]) -> Figures:
    return {
        "calls": sums["calls"],
        "hit_rate": _share(sums["rated_read"], sums["rated_input"]),
        "cost_usd": dollars(sums["cost"] if sums["priced"] else None),
    }


def figures(sums: dict[str, int]) -> Figures:
    def if_listed(amount: int) -> float | None:
        return dollars(amount if sums["listed"] else None)

    return brief_figures(sums) | {
        "tokens": {bucket: sums[bucket] for bucket in BUCKETS},
        "unpriced_calls": sums["calls"] - sums["priced"],
        "unreported_calls": sums["unreported"],
        "upper_bound_usd": dollars(sums["upper_bound"] if sums["priced"] else None),
        "cost_without_cache_usd": if_listed(sums["full_cost"]),
        "savings_usd": if_listed(sums["full_cost"] - sums["cost"]),
        "verdicts": {verdict: sums[verdict] for verdict in VERDICTS},
        "invalidation_rate": _share(sums["rated_invalidated"], sums["rated_hits"] + sums["rated_invalidated"]),
        "waste_usd": {verdict: if_listed(sums[f"{verdict}_waste"]) for verdict in WASTEFUL},
        "warm_up_usd": if_listed(sums["warm_up"]),
    }


def percentiles(rollup: pl.DataFrame, keys: list[str]) -> dict[tuple[Any, ...], Figures]:
    """Warm and cold times to first token for each key, by nearest rank."""
    bins = (
        rollup.lazy()
        .select(*keys, "ttft", "ttft_calls")
        .drop_nulls("ttft")
        .explode("ttft", "ttft_calls")
        .group_by(*keys, "ttft")
        .agg(pl.col("ttft_calls").cast(pl.Int64).sum())
        .sort("ttft")
        .with_columns(warm=pl.col("ttft") % 2 == 1)
    )
    calls = pl.col("ttft_calls")
    ranks = [
        (pl.col("ttft") // 2).filter(calls.cum_sum() * 100 >= calls.sum() * rank).first().alias(f"p{rank}")
        for rank in (50, 95)
    ]
    found: dict[tuple[Any, ...], Figures] = {}
    for *key, warm, p50, p95 in bins.group_by(*keys, "warm").agg(ranks).collect().iter_rows():
        times = found.setdefault(tuple(key), no_percentiles())
        times["warm" if warm else "cold"] = {"p50": bin_middle(p50), "p95": bin_middle(p95)}
    return found


def no_percentiles() -> Figures:
    return {"warm": {"p50": None, "p95": None}, "cold": {"p50": None, "p95": None}}


def _bin_of(milliseconds: pl.Expr) -> pl.Expr:
    return milliseconds.clip(0.01).log(_BIN_RATIO).floor()


def to_bin_middle(milliseconds: pl.Expr) -> pl.Expr:
    return _BIN_RATIO ** (_bin_of(milliseconds) + 0.5)


def bin_middle(number: int) -> float:
    return float(f"{math.pow(_BIN_RATIO, number + 0.5):.4g}")
