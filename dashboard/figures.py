"""Turns rollups into the contract's figures, for any grouping."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core import rollups, task_costs
from analysis.core.rollups import Figures

Key = tuple[Any, ...]


def sums_by(rollup: pl.DataFrame | None, keys: Sequence[str], columns: Sequence[str]) -> dict[Key, dict[str, int]]:
    if rollup is None or rollup.is_empty():
        return {}
    sums = pl.col(columns).sum()
    summed = rollup.group_by(keys).agg(sums) if keys else rollup.select(sums)
    return {row[: len(keys)]: dict(zip(columns, row[len(keys) :], strict=True)) for row in summed.iter_rows()}


def by_key(calls: pl.DataFrame | None, tasks: pl.DataFrame | None, keys: Sequence[str]) -> dict[Key, Figures]:
    """`tasks` has a row for each group that a task belongs to."""
    call_sums, task_sums = sums_by(calls, keys, rollups.SUMS), sums_by(tasks, keys, task_costs.SUMS)
    times = {} if calls is None else rollups.percentiles(calls, list(keys))
    # With no keys there is one group even if empty. A task can end in a stretch where none of its matching calls fell.
    groups = {*call_sums, *task_sums} if keys else {()}
    nothing = dict.fromkeys(rollups.SUMS, 0)
    return {
        key: rollups.figures(call_sums.get(key, nothing))
        | task_costs.figures(task_sums.get(key))
        | {"ttft_ms": times.get(key) or rollups.no_percentiles()}
        for key in groups
    }


def costliest_first(row: Figures) -> tuple[float, int]:
    return -(row["cost_usd"] or 0), -row["calls"]
