"""Judged calls as rows with a stacked bar, and notes on what happened to each."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import polars as pl

from analysis.core.blame.evidence import LAYERS, Situation
from analysis.core.blame.explain import LAYER_NAMES
from analysis.core.neighbours import close_to, read, written
from analysis.core.pricing import PICO
from analysis.core.rollups import floor_time
from dashboard import formats, wording
from dashboard.exports import Table
from ingest.records import BUCKETS, to_datetime

Turn = dict[str, Any]

# A hit by its verdict, since it read all that was cached; but the cached part has fallen behind the history.
IS_BEHIND = (
    (pl.col("verdict") == "hit") & (pl.col("situation") == Situation.FOLLOW) & ~close_to(read, pl.col("potential"))
)
_THREAD = ["environment", "prompt"]
_TRACKED = ["release", "prompt_version", "model", "cache_scope", "region"]
_BROKEN = ("invalidated", "not_cached")
_SHORTEST_FOLD = 6
_ENDS = 2  # calls left showing at each end of a fold


def describe(calls: pl.DataFrame, zone: str, in_conversation: bool = True) -> list[Turn]:
    """Bars share one scale. Outside a conversation, a call is not compared with the row above it."""
    calls = calls.with_columns(
        pl.col(_TRACKED).shift().over(_THREAD).name.prefix("last_"),
        written=written,
        behind=IS_BEHIND,
        pause=pl.col("at").diff(),
        new_day=floor_time(pl.col("at"), "day", zone).is_first_distinct(),
        expected=pl.when(pl.col("lost") > 0).then(read + pl.col("lost")).otherwise("expected"),
    )
    longest = max(1, *calls["input"])
    return [
        call
        | _bar(call, longest)
        | {
            "number": number,
            "started": to_datetime(call["at"]),
            "pause": call["pause"] if in_conversation else None,
            "title": wording.VERDICTS[call["verdict"]][0],
            "definition": wording.VERDICTS[call["verdict"]][1],
            "broken": call["verdict"] in _BROKEN or call["behind"],
            "changes": list(_changes(call)) if in_conversation else [],
            "notes": list(_notes(call)),
            "cost_usd": None if call["cost"] is None else call["cost"] / PICO,
            "waste_usd": None if call["waste"] is None else call["waste"] / PICO,
        }
        for number, call in enumerate(calls.iter_rows(named=True), 1)
    ]


def table(turns: list[Turn]) -> Table:
    labels = ("environment", "service", "prompt", *_TRACKED, "kind", "verdict")
    return Table(
        ("number", "started", *labels, *BUCKETS, "expected", "cost_usd", "waste_usd", "notes"), map(_known, turns)
    )


def _known(turn: Turn) -> Turn:
    unknown = ("cache_read", "cache_write", "cache_write_long") if turn["verdict"] == "unreported" else ()
    return turn | dict.fromkeys(unknown)


def fold(turns: list[Turn]) -> Iterator[dict[str, Any]]:
    """Sections of rows. The middle of a long run of like calls is folded away."""

    def likeness(turn: Turn) -> tuple[Any, ...]:
        layers = [turn[f"{layer}_changed"] for layer in LAYERS]
        return turn["verdict"], turn["behind"], turn["kind"], turn["changes"], turn["miss_reason"], layers

    for _, group in groupby(turns, likeness):
        run = list(group)
        if len(run) < _SHORTEST_FOLD + 2 * _ENDS:
            yield {"turns": run}
        else:
            yield from ({"turns": run[:_ENDS]}, {"turns": run[_ENDS:-_ENDS], "folded": True}, {"turns": run[-_ENDS:]})


def _bar(call: Turn, longest: int) -> dict[str, Any]:
    """In hundredths of the longest input."""
    rest = "unknown" if call["verdict"] == "unreported" else "uncached"
    segments, start = [], 0
    for name, tokens in (("read", call["cache_read"]), ("written", call["written"]), (rest, call["uncached"])):
        if tokens:
            segments.append((name, f"{100 * start / longest:.2f}", f"{100 * tokens / longest:.2f}"))
        start += tokens
    return {"segments": segments, "mark": f"{100 * call['expected'] / longest:.2f}" if call["expected"] else ""}


def _changes(call: Turn) -> Iterator[tuple[str, str, str]]:
    for name in _TRACKED:
        if call[f"last_{name}"] not in (None, call[name]):
            yield formats.label_name(name), call[f"last_{name}"], call[name]


def _notes(call: Turn) -> Iterator[str]:
    if call["kind"] != "normal":
        yield f"{call['kind'].capitalize()} call."
    for layer in LAYERS:
        if call[f"{layer}_changed"]:
            yield f"{LAYER_NAMES[layer].capitalize()} changed."
    if call["verdict"] == "expired":
        yield f"Unused for {formats.pause(call['gap'])}; the cache lasts {formats.pause(call['lifetime'])}."
    if call["behind"]:
        yield f"{formats.count(call['potential'] - call['cache_read'])} tokens of history were not cached."
    if call["miss_reason"]:
        yield f"The provider says: {call['miss_reason']}."
