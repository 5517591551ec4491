"""What judged calls cost, would have cost without caching, and wasted."""

from collections.abc import Callable
from typing import Any

import polars as pl

from analysis.core.adjustments import Quote
from ingest.records import BUCKETS, MINUTE

PICO = 10**12  # money is whole picodollars
# Prices and rules change at midnight in some time zone or, for off-peak rates, on a half hour.
STEP = 15 * MINUTE
MONEY = ("cost", "full_cost", "output_cost", "waste", "is_billed")
_KEYS = ["provider", "model", "service_tier", "region", "step"]
_RATES = [f"{bucket}_rate" for bucket in BUCKETS]

PriceList = Callable[[str, str, str, str, int], Quote]


def dollars(picodollars: int | None) -> float | None:
    return None if picodollars is None else picodollars / PICO


def price(calls: pl.DataFrame, price_list: PriceList) -> pl.DataFrame:
    """Add the `MONEY` columns and each bucket's rate in picodollars a token: null where unknown."""
    rated = _with_rates(calls, price_list)
    listed = pl.sum_horizontal((_charge(pl.col(bucket), bucket) for bucket in BUCKETS), ignore_nulls=False)
    output = _charge(pl.col("output"), "output")
    full = _charge(pl.col("input"), "uncached") + output
    billed = pl.when("is_billed").then(pl.col("billed_usd") * PICO).round().cast(pl.Int128)
    scale = billed.cast(pl.Float64) / listed.cast(pl.Float64)
    rated = rated.with_columns(
        cost=pl.coalesce(billed, listed),
        full_cost=full,
        output_cost=output,
        waste=_waste(),
        scale=pl.when(listed > 0).then(scale),
    )
    if rated["scale"].null_count() < rated.height:
        rated = rated.with_columns(_scaled(name) for name in ("full_cost", "output_cost", "waste", *_RATES))
    return rated.drop("scale")


def _charge(tokens: pl.Expr, bucket: str) -> pl.Expr:
    return tokens.cast(pl.Int128) * pl.col(f"{bucket}_rate")


def _scaled(name: str) -> pl.Expr:
    """A figure at list prices, brought in line with what the provider billed."""
    return pl.coalesce((pl.col(name) * pl.col("scale")).round().cast(pl.Int128, strict=False), name).alias(name)


def _waste() -> pl.Expr:
    lost, long, short = pl.col("lost"), pl.col("lost_long"), pl.col("lost_short")
    paid = _charge(long, "cache_write_long") + _charge(short, "cache_write") + _charge(lost - long - short, "uncached")
    return paid - _charge(lost, "cache_read")


def _with_rates(calls: pl.DataFrame, price_list: PriceList) -> pl.DataFrame:
    keys = calls.select(_KEYS).unique()
    rows = []
    for key in keys.iter_rows():
        bands, is_own = price_list(*key)
        limits = [*bands, 2**62]
        rows += [
            (*key, is_own, above, limit, *(round(rate * PICO / 10**6) for rate in rates))
            for (above, rates), limit in zip(bands.items(), limits[1:], strict=True)
        ]
    schema: dict[str, Any] = {
        **keys.schema,
        "is_own": pl.Boolean,
        "above": pl.Int64,
        "limit": pl.Int64,
        **dict.fromkeys(_RATES, pl.Int128),
    }
    table = pl.DataFrame(rows, schema=schema, orient="row")
    # A long prompt moves the whole call to the dearer band.
    in_band = pl.col("size").is_between("above", "limit", closed="right").fill_null(True)
    matched = (
        calls.select(*_KEYS, size=pl.col("input") // pl.col("calls").clip(1))
        .join(table, on=_KEYS, how="left", maintain_order="left")
        .filter(in_band)
    )
    is_billed = pl.col("billed_usd").is_not_null() & ~matched["is_own"].fill_null(False)
    return calls.hstack(matched.select(_RATES)).with_columns(is_billed=is_billed)
