"""Picks the conversations, or else the calls, in which a fault is plainest."""

import polars as pl

from analysis.core.blame.evidence import LINE, VARIANT, Situation
from analysis.models import Finding
from dashboard import tables
from dashboard.conversations.turns import IS_BEHIND
from ingest.records import HOUR, to_micros
from ingest.spans import Span

SHOWN = 4
_BLOCKS_BEFORE, _BLOCKS_AFTER = slice(-2, None), slice(3)
_ENOUGH = 8  # struck calls that make a conversation as plain as it gets

_verdict, _situation = pl.col("verdict").cast(pl.String), pl.col("situation")
# Every deploy warms the cache again, so a miss at that moment shows nothing.
_MISSED = (_verdict.is_in(["invalidated", "not_cached"]) & (_situation != Situation.WARM_UP)) | IS_BEHIND
_AFTER_A_PAUSE = _situation.is_in([Situation.RESUME_WARM, Situation.RESUME_COLD, Situation.OPEN_PAUSED])
_SIGNS = {
    "counters_missing": _verdict == "unreported",
    "below_minimum": _verdict.is_in(["too_short", "not_cached"]),
    "cold_fan_out": _verdict == "raced",
    "ttl_shortened": _verdict.is_in(["expired", "invalidated"]) & _AFTER_A_PAUSE,
}


def sample(finding: Finding) -> pl.DataFrame | None:
    """The prompt's calls in a few blocks around the start of the fault. `struck` marks those that show it."""
    start = to_micros(finding.started_at)
    sides = [
        (Span(start - HOUR, start), _BLOCKS_BEFORE),
        (Span(start, to_micros(finding.last_seen_at) + 1), _BLOCKS_AFTER),
    ]
    read = (tables.rows(finding.project, "calls", span, _labelled(finding, LINE), blocks) for span, blocks in sides)
    parts = [part for part in read if part is not None and part.height]
    if not parts:
        return None
    calls = pl.concat(parts)
    struck = _SIGNS.get(finding.cause, _MISSED) & (pl.col("at") >= start) & (pl.col("kind") == "normal")
    return calls.with_columns(
        struck=struck & _labelled(finding, VARIANT) if finding.deploy else struck,
        healthy=(pl.col("at") < start) & (_verdict == "hit"),
    )


def conversations(calls: pl.DataFrame) -> pl.DataFrame:
    """First come those that were hitting until the fault began, since they show the turn where it did."""
    struck = pl.col("struck")
    found = (
        calls.filter(pl.col("conversation") != "")
        .group_by("conversation")
        .agg(struck.sum(), pl.col("healthy").any(), at=pl.col("at").filter(struck).min())
        .filter(struck > 0)
    )
    ranks = [pl.col("healthy") & (struck > 1), struck.clip(upper_bound=_ENOUGH), -pl.col("at"), pl.col("conversation")]
    return found.sort(ranks, descending=True).head(SHOWN)


def single_calls(calls: pl.DataFrame) -> pl.DataFrame:
    """The last hits before the fault, for contrast, and the first calls that it struck."""
    struck = calls.filter("struck").head(SHOWN)
    return pl.concat([calls.filter("healthy").tail(2), struck]) if struck.height else struck


def _labelled(finding: Finding, labels: list[str]) -> pl.Expr:
    return pl.all_horizontal(pl.col(label) == getattr(finding, label) for label in labels)
