"""The costliest tasks, exactly, from the few blocks that can hold them."""

from bisect import bisect_right
from typing import Any

import polars as pl

from analysis import sheets
from analysis.core.pricing import dollars
from dashboard import tables
from dashboard.queries import Query
from ingest.records import to_datetime


def costliest(query: Query, spreads: pl.DataFrame, limit: int) -> list[dict[str, Any]]:
    """`spreads` are the query's. Each of the top tasks is under one of the `limit` rows with the dearest tasks."""
    tasks = sheets.despite_jobs(lambda: _candidates(query, spreads, limit))
    if tasks is None:
        return []
    tasks = tasks.top_k(limit, by=["cost", "at"]).sort("cost", "at", "task", descending=[True, True, False])
    used = tables.label_sets(tasks).group_by("labels").agg(pl.col("prompt").unique())
    prompts = dict(used.iter_rows())
    return [
        {
            "task": row["task"],
            "outcome": row["outcome"] or "unfinished",
            "cost_usd": dollars(row["cost"]),
            "calls": row["calls"],
            "last_call_at": to_datetime(row["at"]),
            "prompts": sorted(filter(None, prompts[row["labels"]])),
        }
        for row in tasks.iter_rows(named=True)
    ]


def _candidates(query: Query, spreads: pl.DataFrame, limit: int) -> pl.DataFrame | None:
    # Retention takes the oldest blocks' single tasks.
    entries = sheets.listing(query.project, "tasks", query.span)
    if not entries:
        return None
    starts = [entry.start for entry in entries]
    best = spreads.filter(pl.col("dearest_at") >= starts[0]).top_k(limit, by=["dearest", "dearest_at"])
    holding = {entries[bisect_right(starts, at) - 1] for at in best["dearest_at"]}
    if not holding:
        return None
    tasks = pl.concat(sheets.load(holding)).filter(tables.during(query.span)).drop_nulls("cost")
    return tasks.join(best.select("labels"), on="labels", how="semi")
