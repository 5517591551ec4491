"""A histogram of the time since each call's prefix was last used."""

import polars as pl

from analysis.core.rollups import Grain, floor_time
from ingest.records import HOUR, LABELS, MINUTE, SECOND

# Where each bin ends, that time included. Every published lifetime is an edge, so no bin straddles one.
EDGES = [
    *(seconds * SECOND for seconds in (1, 2, 4, 8, 15, 30)),
    *(minutes * MINUTE for minutes in (1, 2, 3, 5, 10, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 6, 12, 24, 48, 72, 144)),
]
OUTCOMES = ("hit", "expired", "missed")
_KEYS = ["at", *LABELS]
_FACTS = {"gap": pl.Int64, "follows": pl.Boolean}


def roll_up(calls: pl.DataFrame, grain: Grain, zone: str) -> pl.DataFrame:
    """A row for each stretch of time and set of labels. A summary of retired calls has no gaps, and gives no rows."""
    calls = calls.with_columns(pl.lit(None, kind).alias(name) for name, kind in _FACTS.items() if name not in calls)
    verdict = pl.col("verdict")
    outcome = pl.when(verdict == "hit").then(0).when(verdict == "expired").then(1).otherwise(2)
    number = pl.lit(pl.Series(EDGES[:-1])).search_sorted(pl.col("gap"), side="left")
    counted = calls.lazy().filter(pl.col("gap").is_not_null(), pl.col("kind") == "normal", verdict != "unreported")
    return _gather(
        counted.select(
            floor_time(pl.col("at"), grain, zone),
            pl.col(LABELS).cast(pl.Categorical),
            cell=((number * 2 + pl.col("follows")) * len(OUTCOMES) + outcome).cast(pl.UInt8),
            calls=pl.lit(1, pl.UInt32),
        )
    )


def add_up(rollup: pl.DataFrame) -> pl.DataFrame:
    return _gather(rollup.lazy().explode("cell", "calls"))


def histogram(rollup: pl.DataFrame) -> dict[tuple[int, bool, str], int]:
    """Calls by bin, by whether they continued a conversation, and by outcome."""
    cells = rollup.select("cell", "calls").explode("cell", "calls").group_by("cell").agg(pl.col("calls").sum())
    counts = {}
    for cell, calls in cells.drop_nulls().iter_rows():
        place, outcome = divmod(cell, len(OUTCOMES))
        counts[place // 2, bool(place % 2), OUTCOMES[outcome]] = calls
    return counts


def _gather(cells: pl.LazyFrame) -> pl.DataFrame:
    return cells.group_by(*_KEYS, "cell").agg(pl.col("calls").sum()).group_by(_KEYS).agg("cell", "calls").collect()
