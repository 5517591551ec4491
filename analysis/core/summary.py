"""What outlives raw calls: judged calls added up by all that prices and figures go by, so that they can be repriced."""

import polars as pl

from analysis.core import pricing, rollups
from ingest.records import BUCKETS, LABELS

# Every input size at which some model's price changes. A row's mean size then falls in the band of all its calls.
_SIZE_BANDS = [32_000, 64_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000]
_KEYS = ["at", *LABELS, "kind", "counters", "verdict", "service_tier", "region", "tenant"]
_AMOUNTS = ["calls", *BUCKETS, "input", "lost", "lost_long", "lost_short"]


def summarise(judged: pl.DataFrame) -> pl.DataFrame:
    """No conversation, task or single call can be told from the result."""
    calls = judged.with_columns(at=pl.col("at") // pricing.STEP * pricing.STEP)
    band = pl.sum_horizontal(pl.col("input") > size for size in _SIZE_BANDS)
    amounts = (
        calls.group_by(*_KEYS, band=band, is_billed=pl.col("billed_usd").is_not_null())
        .agg(
            pl.col(_AMOUNTS).sum(),
            billed_usd=pl.when(pl.col("billed_usd").count() > 0).then(pl.col("billed_usd").sum()),
        )
        .drop("band", "is_billed")
    )
    # Times to first token are rows of their own, with no calls and no tokens.
    timings = (
        calls.drop_nulls("ttft_ms")
        .with_columns(ttft_ms=rollups.to_bin_middle(pl.col("ttft_ms")), tenant=pl.lit(""))
        .group_by(*_KEYS, "ttft_ms")
        .agg(pl.col("timings").sum())
    )
    both = pl.concat([amounts, timings], how="diagonal").with_columns(pl.col(*_AMOUNTS, "timings").fill_null(0))
    return both.sort(_KEYS)


def reprice(summary: pl.DataFrame, price_list: pricing.PriceList) -> pl.DataFrame:
    return pricing.price(summary.with_columns(step="at"), price_list).select(*summary.columns, *pricing.MONEY)
