"""One verdict for every call, and the tokens that it could have read."""

import polars as pl

from analysis.core.neighbours import at, read, size, written
from ingest.records import Counters

VERDICTS = ("unreported", "hit", "too_short", "not_cached", "first", "raced", "expired", "invalidated")
WASTEFUL = ("not_cached", "raced", "expired", "invalidated")


def judge(traced: pl.DataFrame) -> pl.DataFrame:
    """`verdict`, `expected`, `gap`, `lifetime` and the `lost` tokens for calls that `history.trace` has gone over."""
    follows, gap, lifetime, expected = pl.col("follows"), pl.col("gap"), pl.col("lifetime"), pl.col("expected")
    is_first = gap.is_null() | (follows & (pl.col("previous_prompt_version") != pl.col("prompt_version")))
    is_expired = gap > lifetime
    is_raced = ((at < pl.col("ready")) & ~is_expired).fill_null(False)
    never_read = expected.is_null() & ~is_first & ~is_expired & ~is_raced
    verdict = (
        pl.when(pl.col("counters") == Counters.NONE)
        .then(pl.lit("unreported"))
        .when("is_hit")
        .then(pl.lit("hit"))
        .when((size < pl.col("least")) | (size == 0))
        .then(pl.lit("too_short"))
        .when(pl.when("reports_writes").then(read + written == 0).otherwise(never_read))
        .then(pl.lit("not_cached"))
        .when(is_first)
        .then(pl.lit("first"))
        .when(is_raced)
        .then(pl.lit("raced"))
        .when(is_expired)
        .then(pl.lit("expired"))
        .otherwise(pl.lit("invalidated"))
    )
    judged = traced.with_columns(verdict=verdict.cast(pl.Enum(VERDICTS)))
    # The lost tokens are the front of what was not read, and a prompt runs long writes, short writes, the rest.
    long = pl.min_horizontal("lost", "cache_write_long")
    return judged.with_columns(lost=(_readable() - read).clip(0).fill_null(0)).select(
        "verdict",
        "expected",
        "gap",
        "lifetime",
        "lost",
        lost_long=long,
        lost_short=pl.min_horizontal(pl.col("lost") - long, "cache_write"),
    )


def _readable() -> pl.Expr:
    verdict = pl.col("verdict")
    # Until a prefix has been read once, two calls that each wrote it share at most the shorter write.
    rewritten = pl.when("reports_writes").then(pl.col("left").clip(upper_bound=pl.col("prefix_left")))
    in_time = pl.col("continues") & (at - pl.col("previous_at") <= pl.col("lifetime"))
    unmarked = pl.when(in_time).then("previous_input").when(pl.col("build_gap") <= pl.col("lifetime")).then("stable")
    return (
        pl.when(verdict == "not_cached")
        .then(unmarked.clip(upper_bound=size))
        .when(verdict == "first")
        .then("expected")
        .when(verdict.is_in(WASTEFUL))
        .then(pl.coalesce("expected", pl.when(pl.col("prefix_left").is_not_null()).then(rewritten)))
    )
