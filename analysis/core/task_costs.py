"""The cost of whole tasks. A task counts at the time of its last call, under every set of labels that it used."""

import numpy as np
import polars as pl

from analysis.core.pricing import PICO
from analysis.core.rollups import Figures, Grain, floor_time
from ingest.records import LABELS

_UNIT, _GROUP = "\x1f", "\x1e"
_KNOWN_COST = pl.when(pl.col("cost").count() > 0).then(pl.col("cost").sum())
# A bin's middle is within 1% of every cost in it.
_BIN_RATIO = 1.02
_FREE = -1  # the bin of tasks that cost nothing
SUMS = ["tasks", "completed", "failed", "priced_tasks", "task_cost", "failed_cost", "unfinished_cost"]


def parts(calls: pl.DataFrame) -> pl.DataFrame:
    """What each task did in one block under each set of labels."""
    outcome = pl.col("task_outcome")
    labels = pl.concat_str(
        [pl.col(label).str.replace_all(f"[{_UNIT}{_GROUP}]", " ") for label in LABELS], separator=_UNIT
    )
    ended = pl.col("at") + (pl.col("duration_ms") * 1000).cast(pl.Int64).fill_null(0)
    return (
        calls.lazy()
        .filter(pl.col("task") != "")
        .with_columns(labels=labels, outcome_at=pl.when(outcome != "").then(ended).otherwise(0))
        .sort("outcome_at", "task_outcome")
        .group_by("task", "labels")
        .agg(
            first_at=pl.col("at").min(),
            at=pl.col("at").max(),
            calls=pl.len().cast(pl.Int64),
            cost=_KNOWN_COST,
            outcome=outcome.last(),
            outcome_at=pl.col("outcome_at").last(),
        )
        .collect()
    )


def whole(task_parts: pl.DataFrame, ends: pl.DataFrame) -> pl.DataFrame:
    """A row for each task. `ends` has `task`, `outcome` and `outcome_at`; the latest outcome stands."""
    outcomes = (
        pl.concat([task_parts.select(ends.columns), ends])
        .sort("outcome_at", "outcome")
        .unique("task", keep="last")
        .drop("outcome_at")
    )
    tasks = task_parts.group_by("task").agg(
        pl.col("at").max(),
        pl.col("calls").sum(),
        cost=_KNOWN_COST,
        labels=pl.col("labels").unique().sort().str.join(_GROUP),
    )
    return tasks.join(outcomes, on="task").with_columns(pl.col("labels").cast(pl.Categorical)).sort("at", "task")


def roll_up(tasks: pl.DataFrame, grain: Grain, zone: str) -> pl.DataFrame:
    """Sums for each stretch of time and each `labels`: all the sets of labels that a task used."""
    outcome, cost = pl.col("outcome"), pl.col("cost").fill_null(0)
    terms = tasks.select(
        floor_time(pl.col("at"), grain, zone),
        "labels",
        tasks=pl.lit(1, pl.Int64),
        completed=(outcome == "completed").cast(pl.Int64),
        failed=(outcome == "failed").cast(pl.Int64),
        priced_tasks=pl.col("cost").is_not_null().cast(pl.Int64),
        task_cost=cost,
        failed_cost=cost * (outcome == "failed"),
        unfinished_cost=cost * (outcome == ""),
    )
    return terms.group_by("at", "labels").agg(pl.col(SUMS).sum())


def spread(tasks: pl.DataFrame, grain: Grain, zone: str) -> pl.DataFrame:
    """For each stretch of time and each `labels`: a histogram of completed tasks' costs, and where the dearest task is.

    It names no task, so it can outlive them.
    """
    keys, cost = ["at", "labels"], pl.col("cost")
    priced = tasks.drop_nulls("cost").with_columns(
        floor_time(pl.col("at"), grain, zone), cost.cast(pl.Float64), dearest_at="at"
    )
    dearest = priced.group_by(keys).agg(pl.col("dearest_at").get(cost.arg_max()), dearest=cost.max())
    number = pl.when(cost > 0).then(cost.log(_BIN_RATIO).floor()).otherwise(_FREE).cast(pl.Int16)
    bins = priced.filter(pl.col("outcome") == "completed").group_by(*keys, bin=number).agg(bin_tasks=pl.len())
    return dearest.join(bins.group_by(keys).agg("bin", "bin_tasks"), on=keys, how="left")


def percentiles(spreads: pl.DataFrame | None) -> Figures:
    """What a completed task cost at P50 and P95, by nearest rank."""
    found: Figures = {"p50_usd": None, "p95_usd": None}
    if spreads is None or (binned := spreads.select("bin", "bin_tasks").drop_nulls()).is_empty():
        return found
    counts = np.bincount(binned["bin"].explode().to_numpy() - _FREE, binned["bin_tasks"].explode().to_numpy()).cumsum()
    for rank in (50, 95):
        number = int(np.searchsorted(counts * 100, counts[-1] * rank)) + _FREE
        found[f"p{rank}_usd"] = 0.0 if number == _FREE else float(f"{_BIN_RATIO ** (number + 0.5) / PICO:.5g}")
    return found


def label_sets(labels: pl.Series) -> pl.DataFrame:
    """A row for each set of labels inside each distinct `labels` value."""
    members = pl.col("labels").cast(pl.String).str.split(_GROUP)
    fields = pl.col("member").str.split_exact(_UNIT, len(LABELS) - 1).struct.rename_fields(list(LABELS))
    distinct = labels.unique().to_frame("labels").with_columns(member=members).explode("member")
    return distinct.select("labels", fields.struct.unnest()).with_columns(pl.col(LABELS).cast(pl.Categorical))


def figures(sums: dict[str, int] | None) -> Figures:
    sums = sums or dict.fromkeys(SUMS, 0)

    def dollars(name: str, among: int = 1) -> float | None:
        return sums[name] / PICO / among if sums["priced_tasks"] and among else None

    return {
        "tasks": sums["tasks"],
        "tasks_completed": sums["completed"],
        "tasks_failed": sums["failed"],
        "cost_per_completed_task_usd": dollars("task_cost", sums["completed"]),
        "failed_tasks_cost_usd": dollars("failed_cost"),
        "unfinished_tasks_cost_usd": dollars("unfinished_cost"),
    }
