"""Expressions over calls in order of time, and ways to look back at the last one that shares a key."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ingest.courtesy import give_way

at, read, size = pl.col("at"), pl.col("cache_read"), pl.col("input")
written = pl.col("cache_write") + pl.col("cache_write_long")
is_fresh = pl.col("fresh")


def close_to(tokens: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """Something, and short of what was expected by at most 10% or 256 tokens."""
    shortfall = expected - tokens
    return (tokens > 0) & ((shortfall * 10 <= expected) | (shortfall <= 256)).fill_null(True)


def with_orders(calls: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """For each key: the calls' places when sorted by it and then by time, and each call's rank in that order."""
    for key in keys:
        give_way()
        order = calls.select(key).with_row_index().sort(key, maintain_order=True)["index"]
        rank = np.empty(calls.height, np.uint32)
        rank[order.to_numpy()] = np.arange(calls.height)
        calls = calls.with_columns(order.alias(f"{key}_order"), pl.Series(f"{key}_rank", rank))
    return calls


def previous(
    calls: pl.DataFrame, key: str, names: Sequence[str], prefix: str, among: pl.Expr | None = None
) -> pl.DataFrame:
    """Add columns of the last earlier call with the same key, counting only calls `among`."""
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    found = latest(calls, key, place if among is None else pl.when(among).then(place), strictly_before=True)
    return calls.with_columns(pl.col(names).gather(found).name.prefix(prefix))


def latest(calls: pl.DataFrame, key: str, value: pl.Expr, *, strictly_before: bool = False) -> pl.Series:
    """For each call, the latest value under its key that is not null. With many keys a sort beats a window."""
    order = pl.col(f"{key}_order")
    ordered = calls.select(pl.col(key).gather(order), value=value.gather(order), rank=f"{key}_rank")
    known = pl.when(pl.col("value").is_not_null()).then(key).forward_fill().shift(int(strictly_before))
    latest = pl.when(known == pl.col(key)).then(pl.col("value").forward_fill().shift(int(strictly_before)))
    return ordered.select(latest.gather("rank")).to_series()


def conclude(name: str, value: pl.Expr) -> pl.Expr:
    """A value for fresh calls. Remembered ones keep theirs."""
    return pl.when(is_fresh).then(value).otherwise(name).alias(name)


def carry(calls: pl.DataFrame, name: str, value: pl.Expr, key: str) -> pl.DataFrame:
    """The latest conclusion under a key, this call's included."""
    return calls.with_columns(latest(calls, key, conclude(name, value)).alias(name))
