"""What each sender's calls lack, summed by UTC day. A sender is a source with a service and an environment."""

import polars as pl

from ingest.records import DAY, Counters

SENDER = ["source", "service", "environment"]
GAPS = ("unpriced", "unreported", "untimed")

_at = pl.col("at")
_is_normal = pl.col("kind") == "normal"
_GAPS = {
    "unpriced": pl.col("cost").is_null(),
    "unreported": _is_normal & (pl.col("counters") == Counters.NONE),
    "untimed": ~pl.col("timed"),
}


def _lacks(*names: str) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) == "" for name in names)


_MISSING = {
    "release": _lacks("release", "prompt_version"),
    "prompt": _lacks("prompt"),
    "conversation": _lacks("conversation"),
    "task": _lacks("task"),
    "fingerprint": _lacks("tools_hash", "system_hash", "settings_hash", "message_hashes"),
    "ttft_ms": pl.col("ttft_ms").is_null(),
}
# What each tag is worth if no call has it: blame needs the first two, exact verdicts the third.
_WORTH = {"release": 8, "prompt": 5, "conversation": 4, "task": 3, "fingerprint": 2, "ttft_ms": 1}
# A fingerprint is worth this much more for the input of invalidated calls, whose cause it would name.
_WORTH_OF_A_CAUSE = 30
# A tag that this share of the input carries is as good as sent.
_COVERED = 0.95


def survey(calls: pl.DataFrame) -> pl.DataFrame:
    """A row for each day, sender and model. Tags are weighed by input tokens, which is where the money is."""
    size = pl.col("input") * _is_normal
    terms = calls.lazy().select(
        *(*SENDER, "provider", "model", "at"),
        *(pl.when(condition).then(_at).alias(gap) for gap, condition in _GAPS.items()),
        *((size * missing).alias(f"no_{tag}") for tag, missing in _MISSING.items()),
        no_cause=size * (_MISSING["fingerprint"] & (pl.col("verdict") == "invalidated")),
        input=size,
        day=_at // DAY * DAY,
    )
    sums = terms.group_by("day", *SENDER, "provider", "model").agg(
        pl.len().cast(pl.Int64).alias("calls"),
        _at.max().alias("last"),
        pl.col(GAPS).count().cast(pl.Int64),
        pl.col(GAPS).max().name.suffix("_last"),
        pl.col("input", "no_cause", *(f"no_{tag}" for tag in _MISSING)).sum(),
    )
    return sums.collect()


def coverage(days: pl.DataFrame) -> dict[str, float]:
    """The share of input tokens that carries each tag. Empty when there are none."""
    total = days["input"].sum()
    return {tag: 1 - float(days[f"no_{tag}"].sum()) / float(total) for tag in _WORTH} if total else {}


def most_helpful_tag(days: pl.DataFrame) -> str | None:
    gains = {tag: _WORTH[tag] * (1 - share) for tag, share in coverage(days).items() if share < _COVERED}
    if "fingerprint" in gains:
        gains["fingerprint"] += _WORTH_OF_A_CAUSE * float(days["no_cause"].sum()) / float(days["input"].sum())
    return max(gains, key=gains.__getitem__, default=None)
