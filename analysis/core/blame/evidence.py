"""Boils calls down to cells: like calls of one build of one prompt in ten minutes, with what they could have read."""

from enum import IntEnum

import polars as pl

from analysis.core.neighbours import at, close_to, previous, read, size, written
from analysis.core.pricing import PICO
from ingest.records import MINUTE, Counters

SLOT = 10 * MINUTE
LINE = ["environment", "service", "prompt"]
VARIANT = ["release", "prompt_version"]
LAYERS = ("tools", "system", "settings", "messages")

_DIAGNOSES = {
    "tools": "tools_changed",
    "system": "system_changed",
    "settings": "text_format_changed|reasoning_effort_changed|verbosity_changed|service_tier_changed|cache_key_changed",
    "messages": "messages_changed|input_changed",
}
# Against the base price. They only rank losses on a model with no known price; no dollar figure uses them.
_USUAL_RATES = {"uncached": 1.0, "cache_read": 0.1, "cache_write": 1.25, "cache_write_long": 2.0}


class Situation(IntEnum):
    """What a call found when it came. Calls are only compared with others in the same situation."""

    FOLLOW = 0  # its conversation spoke within the short lifetime
    RESUME_WARM = 1  # within the long lifetime, and other calls kept the shared prefix warm
    RESUME_COLD = 2
    OPEN = 3  # no conversation to go by, and the prefix was used within the short lifetime
    VISIT = 4  # the same, but only by other tenants or cache scopes
    OPEN_PAUSED = 5  # within the long lifetime
    COLD = 6
    WARM_UP = 7  # the first call of a build, or a conversation meeting one
    UNREPORTED = 8


def situate(traced: pl.DataFrame) -> pl.DataFrame:
    """Each call's `situation`, its `potential` read, and signs of why it might have missed."""
    before = ("at", "build", "input", "left", "cache_read", "kind", "answered_at", "last_message")
    hashes = [f"{layer}_hash" for layer in LAYERS[:3]]
    calls = previous(previous(traced, "dialogue", [*before, *hashes], "last_"), "build", hashes, "build_")
    calls = previous(calls, "own_build", ["at"], "own_")
    pause, short, long = at - pl.col("last_at"), pl.col("short"), pl.col("long")
    continues = (
        (pl.col("conversation") != "")
        & (pl.col("last_kind") != "compaction")
        & (pl.col("last_input") >= pl.col("minimum"))
        & (pause <= long)
    ).fill_null(False)
    is_warm = at - pl.col("own_at") <= short
    situation = (
        pl.when(pl.col("counters") == Counters.NONE)
        .then(Situation.UNREPORTED)
        .when(pl.col("build_gap").is_null() | (continues & (pl.col("last_build") != pl.col("build"))))
        .then(Situation.WARM_UP)
        .when(continues)
        .then(
            pl.when(pause <= short)
            .then(Situation.FOLLOW)
            .when(is_warm)
            .then(Situation.RESUME_WARM)
            .otherwise(Situation.RESUME_COLD)
        )
        .when(is_warm)
        .then(Situation.OPEN)
        .when(pl.col("build_gap") <= short)
        .then(Situation.VISIT)
        .when(pl.col("build_gap") <= long)
        .then(Situation.OPEN_PAUSED)
        .otherwise(Situation.COLD)
    )
    # The cached part stands still or is gone while the input goes on: what was left cached understates what could be.
    stalled = (
        continues & (pl.col("left") <= pl.col("last_left")) & (pl.col("last_left") * 10 < pl.col("last_input") * 9)
    )
    reusable = pl.when(stalled | (pl.col("last_left") == 0)).then("last_input").otherwise("last_left")
    potential = pl.max_horizontal(pl.when(continues).then(reusable.clip(upper_bound=size)).otherwise(size), read, 1)
    edited = ~pl.col("message_hashes").str.contains(pl.col("last_last_message"), literal=True)

    def changed(name: str) -> pl.Expr:
        earlier = pl.when(continues).then(f"last_{name}").otherwise(f"build_{name}")
        return (pl.col(name) != "") & (earlier != "") & (pl.col(name) != earlier)

    return calls.select(
        *(changed(f"{layer}_hash").fill_null(False).alias(f"{layer}_changed") for layer in LAYERS[:3]),
        messages_changed=(continues & (pl.col("message_hashes") != "") & edited).fill_null(False),
        situation=situation.cast(pl.Int8),
        potential=potential,
        stalled=(stalled & (read > 0) & (size > pl.col("last_input"))).fill_null(False),
        overtook=pl.when(continues)
        .then((at < pl.col("last_answered_at")) & ~close_to(pl.col("last_cache_read"), potential))
        .otherwise(at < pl.col("prefix_ready"))
        .fill_null(False),
        idle=pl.col("reports_writes") & (read + written == 0),
    )


def gather(calls: pl.DataFrame) -> pl.DataFrame:
    """The cells of priced, situated calls. A unit is the base price of one token."""
    base = pl.col("uncached_rate").cast(pl.Float64)

    def units(tokens: pl.Expr, bucket: str) -> pl.Expr:
        return tokens * pl.when(base > 0).then(pl.col(f"{bucket}_rate") / base).otherwise(_USUAL_RATES[bucket])

    def changed(layer: str) -> pl.Expr:
        return pl.col(f"{layer}_changed") | pl.col("miss_reason").str.contains(_DIAGNOSES[layer])

    shortfall = pl.col("potential") - read
    meets_build = (pl.col("situation") == Situation.WARM_UP) & (pl.col("verdict") == "invalidated")
    is_warming = meets_build | (pl.col("verdict") == "first")
    sums = {
        "calls": pl.lit(1, pl.Int64),
        "potential": pl.col("potential"),
        "read": read,
        "share": read / pl.col("potential"),
        "share_squared": (read / pl.col("potential")) ** 2,
        "input": size,
        "written": written,
        "written_long": pl.col("cache_write_long"),
        "blank": read == 0,
        "idle": pl.col("idle"),
        "stalled": shortfall * pl.col("stalled"),
        "overtook": shortfall * pl.col("overtook"),
        "unread_units": pl.sum_horizontal(units(pl.col(name), name) for name in _USUAL_RATES if name != "cache_read"),
        "all_read_units": units(size, "cache_read"),
        "base_usd": (size * base / PICO).fill_null(0),
        "priced": base.is_not_null(),
        "warm_up_usd": pl.when(is_warming).then(pl.col("waste").cast(pl.Float64) / PICO).fill_null(0),
        **{layer: changed(layer) for layer in LAYERS},
    }
    keys = {"slot": at // SLOT, "size_class": size.log(2).floor().cast(pl.Int8)}
    return (
        calls.lazy()
        .filter(pl.col("kind") == "normal", size > 0)
        .select(*LINE, *VARIANT, "model", "situation", "at", "minimum", **keys, **sums)
        .group_by(*LINE, *VARIANT, "model", "situation", *keys)
        .agg(
            pl.col(list(sums)).cast(pl.Float64).sum(),
            first_at=at.min(),
            last_at=at.max(),
            least_input=size.min(),
            minimum=pl.col("minimum").max(),
        )
        .collect()
    )
