"""A block's replayed costs and its signs of avoidable waste, summed by day and labels. Money is in dollars."""

from functools import cache

import polars as pl

from analysis.core import rollups
from analysis.core.advice import replay
from analysis.core.advice.replay import RATES, WRITE_RATE, rate
from analysis.core.advice.traffic import TOTALS
from analysis.core.blame.evidence import Situation
from analysis.core.neighbours import at, close_to, read, size, written
from analysis.core.pricing import PICO
from ingest.records import DAY, LABELS, MINUTE, Counters

HALF_HOUR = 30 * MINUTE

_verdict, _situation = pl.col("verdict"), pl.col("situation")
_waste = pl.col("waste").cast(pl.Float64) / PICO
_replayable = (
    (pl.col("counters") != Counters.NONE) & (pl.col("kind") != "embedding") & (size > 0) & (pl.col("uncached_rate") > 0)
)


def gather(calls: pl.DataFrame, zone: str) -> pl.DataFrame:
    sums = {
        "calls": pl.col("kind") != "keepalive",
        "pings": pl.col("kind") == "keepalive",
        "actual": replay.actual_cost(),
        **replay.policy_costs(),
        "written": written,
        "written_long": pl.col("cache_write_long"),
        "read": read,
        "input": size,
        "in_threads": pl.col("in_thread"),
        "expired": _verdict == "expired",
        # Untagged calls that read past the shared prefix have histories, whose gaps nothing shows.
        "hidden": (pl.col("conversation") == "") & ~close_to(pl.col("stable").fill_null(2**40), read) & (read > 0),
        "raced": _verdict == "raced",
        "raced_usd": _waste * (_verdict == "raced"),
        "first": _verdict == "first",
        "warm_up_usd": _waste * (_verdict == "first"),
        **_uncached(),
        **_changing(),
    }
    rules = {
        "writes": pl.col("reports_writes") & (rate("cache_write") > rate("uncached")),
        "offers_long": pl.col("reports_writes") & (rate("cache_write_long") > rate("cache_write")),
        "short_life": pl.col("short"),
        "long_life": pl.col("long"),
        "minimum": pl.col("least"),
        "last_at": at,
    }
    terms = (
        calls.lazy()
        .filter(_replayable)
        .with_columns(RATES)
        .select(
            rollups.floor_time(at, "day", zone),
            *(pl.col(label).cast(pl.Categorical) for label in LABELS),
            *(term.cast(pl.Float64).fill_null(0).alias(name) for name, term in sums.items()),
            **rules,
            first_at=at,
            least_input=size,
        )
    )
    return add_up(terms.collect())


def add_up(signs: pl.DataFrame) -> pl.DataFrame:
    return signs.group_by("at", *LABELS).agg(TOTALS)


@cache
def _uncached() -> dict[str, pl.Expr]:
    guessed, opens = pl.col("guessed"), pl.col("own") == 0
    is_warm = pl.col("shared_gap") <= pl.col("short")
    least_input, minimum = pl.col("least_input"), pl.col("least")
    continues = (
        (_situation == Situation.FOLLOW) | (_situation == Situation.RESUME_WARM) | (_situation == Situation.RESUME_COLD)
    )
    unmarked = (pl.col("potential") - read) * (_situation == Situation.FOLLOW) * pl.col("stalled")
    is_under = (read + written == 0) & (least_input < minimum * 1.1)
    # Grown to the minimum, the prefix is read when warm and written when not. Now all of it is at the full price.
    padded = minimum * pl.when(pl.col("idle_for") <= pl.col("short")).then(rate("cache_read")).otherwise(WRITE_RATE)
    return {
        "guessed": guessed,
        "near_floor": opens & (size <= least_input * 1.1),
        "opens": opens,
        # What the replay saves by reading a prefix whose length it could only bound.
        "guessed_usd": (guessed & opens & is_warm)
        * pl.col("shared")
        * (pl.when("in_thread").then(WRITE_RATE).otherwise(rate("uncached")) - rate("cache_read")),
        "continues": continues,
        "stalled": pl.col("stalled") & pl.col("reports_writes"),
        "history_usd": pl.col("in_thread")
        * (unmarked * (WRITE_RATE - rate("cache_read")) - pl.col("uncached") * (WRITE_RATE - rate("uncached"))),
        "under": is_under,
        "under_usd": is_under * (least_input.clip(upper_bound=minimum) * rate("uncached") - padded),
    }


@cache
def _changing() -> dict[str, pl.Expr]:
    """Calls that should have found the prefix warm and wrote it again, or most of it."""
    opens, follows = _situation == Situation.OPEN, _situation == Situation.FOLLOW
    same_again = (pl.col("left") - pl.col("prefix_left")).abs() * 50 <= pl.col("left")
    rewrites = opens & ~pl.col("in_thread") & (written >= pl.col("least")) & same_again
    broke = (opens | follows) & (_verdict == "invalidated")
    return {
        "should_read": opens | follows,
        "changed": (rewrites | broke).fill_null(False),
        "changed_usd": pl.when(rewrites).then(written * (WRITE_RATE - rate("cache_read"))).when(broke).then(_waste),
        **{
            f"{layer}_changed": (opens | follows) & pl.col(f"{layer}_changed")
            for layer in ("tools", "system", "settings", "messages")
        },
    }


def crossings(calls: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Conversations that spoke across the turn of a half hour in good time, and how many lost their cache."""
    crossed = (
        pl.col("follows")
        & ((at - pl.col("gap")) // HALF_HOUR < at // HALF_HOUR)
        & _verdict.is_in(["hit", "invalidated"])
    )
    broke = _verdict == "invalidated"
    return (
        calls.lazy()
        .filter(crossed, _replayable)
        .group_by(
            rollups.floor_time(at, "day", zone),
            *(pl.col(label).cast(pl.Categorical) for label in LABELS),
            turn=at % DAY // HALF_HOUR,
        )
        .agg(crossed=pl.len().cast(pl.Int64), broke=broke.sum().cast(pl.Int64), waste_usd=(_waste * broke).sum())
        .collect()
    )
