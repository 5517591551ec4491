"""What earlier calls tell a later one: its conversation's last call, how warm its prefix is, how much it should read.

Everything here looks backward only. `remember` picks the few calls that later ones can depend on, so a
block is judged from its own calls and the earlier blocks' remembered ones.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from analysis.core.families import Rules
from analysis.core.pricing import STEP
from ingest.frames import INPUT
from ingest.records import SECOND, Counters

PREFIX_SAMPLES = 16
TENANT_SAMPLES = 5

RulesFor = Callable[[str, str, int], Rules]

_MODEL = ["environment", "provider", "model", "prompt"]
# Labels that pick out earlier calls. A stream is the contract's unit: calls that can share a cache.
_KEYS = {
    "stream": [*_MODEL, "cache_scope"],
    "thread": ["stream", "conversation"],
    "prefix": ["stream", "prompt_version"],
    "tenant_prefix": ["prefix", "tenant"],
    # Blame looks across cache scopes, since spreading calls over them is one way to break caching.
    "dialogue": [*_MODEL, "conversation"],
    "build": [*_MODEL, "prompt_version", "release"],
    "own_build": ["build", "cache_scope", "tenant"],
}
_ROLE_KEYS = ("stream", "tenant_prefix", "dialogue", "build", "own_build")
_ROLES = [f"for_{key}" for key in _ROLE_KEYS]
_ONLY_IN_KEYS = [*_MODEL, "cache_scope", "release"]
_FACTS = [
    *_MODEL,
    *("at", "cache_scope", "prompt_version", "release", "tenant", "conversation", "kind", "counters", "cache_ttl"),
    *(
        "input",
        "cache_read",
        "cache_write",
        "cache_write_long",
        "answered_at",
        "writes",
        "short",
        "long",
        "minimum",
        "fixed",
    ),
    *("tools_hash", "system_hash", "settings_hash", "last_message", "duration_ms"),
]
# What was worked out for a remembered call from calls that are no longer at hand.
_CONCLUSIONS = {
    "left": pl.Int64,
    "thread_bucket": pl.Int64,
    "prefix_bucket": pl.Int64,
    "prefix_ready": pl.Int64,
    "tenant_prefix_ready": pl.Int64,
    "sample": pl.Int64,
    "tenant_sample": pl.Int64,
    "visit_missed": pl.Int64,
    "survived": pl.Int64,
    "thread_used": pl.Int64,
    "prefix_used": pl.Int64,
    "has_threads": pl.Int64,
}

at, read, size = pl.col("at"), pl.col("cache_read"), pl.col("input")
written = pl.col("cache_write") + pl.col("cache_write_long")
is_fresh = pl.col("fresh")


def close_to(tokens: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """Something, and short of what was expected by at most 10% or 256 tokens."""
    shortfall = expected - tokens
    return (tokens > 0) & ((shortfall * 10 <= expected) | (shortfall <= 256)).fill_null(True)


def previous(
    calls: pl.DataFrame, key: str, names: Sequence[str], prefix: str, among: pl.Expr | None = None
) -> pl.DataFrame:
    """Add columns of the last earlier call with the same key, counting only calls `among`."""
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    found = _latest(calls, key, place if among is None else pl.when(among).then(place), strictly_before=True)
    return calls.with_columns(pl.col(names).gather(found).name.prefix(prefix))


def _latest(calls: pl.DataFrame, key: str, value: pl.Expr, *, strictly_before: bool = False) -> pl.Series:
    """For each call, the latest value under its key that is not null. With many keys a sort beats a window."""
    order = pl.col(f"{key}_order")
    ordered = calls.select(pl.col(key).gather(order), value=value.gather(order), rank=f"{key}_rank")
    known = pl.when(pl.col("value").is_not_null()).then(key).forward_fill().shift(int(strictly_before))
    latest = pl.when(known == pl.col(key)).then(pl.col("value").forward_fill().shift(int(strictly_before)))
    return ordered.select(latest.gather("rank")).to_series()


def _with_orders(calls: pl.DataFrame) -> pl.DataFrame:
    """For each key: the calls' places when sorted by it and then by time, and each call's rank in that order."""
    for key in _KEYS:
        order = calls.select(key).with_row_index().sort(key, maintain_order=True)["index"]
        rank = np.empty(calls.height, np.uint32)
        rank[order.to_numpy()] = np.arange(calls.height)
        calls = calls.with_columns(order.alias(f"{key}_order"), pl.Series(f"{key}_rank", rank))
    return calls


def with_rules(calls: pl.DataFrame, rules_for: RulesFor) -> pl.DataFrame:
    """Add each call's input size, its model's rules, and the `step` of time that they and its prices go by."""
    calls = calls.with_columns(step=at // STEP * STEP)
    models = calls.select("provider", "model", "step").unique()
    schema: dict[str, Any] = {
        **models.schema,
        "writes": pl.Boolean,
        "short": pl.Int64,
        "long": pl.Int64,
        "minimum": pl.Int64,
        "fixed": pl.Int64,
    }
    rules = pl.DataFrame([(*key, *vars(rules_for(*key)).values()) for key in models.iter_rows()], schema, orient="row")
    # Some sources do not split writes by lifetime; the lifetime that was asked for then does.
    all_long = ((pl.col("cache_ttl") * SECOND >= pl.col("long")) & (pl.col("cache_write_long") == 0)).fill_null(False)
    return calls.join(rules, on=models.columns, how="left", maintain_order="left").with_columns(
        input=INPUT,
        cache_write=pl.when(all_long).then(0).otherwise("cache_write"),
        cache_write_long=pl.when(all_long).then("cache_write").otherwise("cache_write_long"),
        answered_at=at + (pl.col("ttft_ms") * 1000).cast(pl.Int64).fill_null(SECOND),
        last_message=pl.col("message_hashes").str.extract(r"(\S*)$"),
    )


def trace(calls: pl.DataFrame, remembered: list[pl.DataFrame]) -> pl.DataFrame:
    """The remembered calls that matter, then the fresh ones, each of those with what came before it."""
    facts = calls.select(
        *_FACTS, *(pl.lit(None, kind).alias(name) for name, kind in _CONCLUSIONS.items()), "message_hashes", fresh=True
    )
    facts = _with_keys(facts).drop(_ONLY_IN_KEYS)
    if remembered:
        facts = pl.concat([_bearing_on(facts, pl.concat(remembered)), facts], rechunk=True)
    for step in (
        _with_orders,
        _with_left,
        _with_previous_call,
        _with_warmth,
        _with_stable_prefix,
        _with_lifetimes,
        _with_last_use,
    ):
        facts = step(facts)
    return facts


def remember(calls: pl.DataFrame, traced: pl.DataFrame) -> pl.DataFrame:
    """The fresh calls that later ones can depend on, each marked with the keys under which it matters."""
    fresh = traced.filter(is_fresh).hstack(calls.select(_ONLY_IN_KEYS)).filter(size > 0).with_columns(_roles())
    return fresh.filter(pl.any_horizontal(_ROLES)).select(*_FACTS, *_CONCLUSIONS, *_ROLES)


def recall(remembered: pl.DataFrame) -> pl.DataFrame:
    """Remembered calls as `trace` takes them. Keys are not stored, since Polars may change how it hashes."""
    return _with_keys(remembered.with_columns(message_hashes=pl.lit(""), fresh=False)).drop(_ONLY_IN_KEYS)


def _bearing_on(fresh: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    shares = {key: pl.col(key).is_in(fresh[key].unique().implode()) for key in _ROLE_KEYS}
    bears = pl.any_horizontal(pl.col(f"for_{key}") & shares[key] for key in _ROLE_KEYS)
    # Each block remembered its own last calls, of which only the latest still matter.
    return earlier.filter(bears).rechunk().with_columns(_roles()).filter(bears).drop(_ROLES)


def _with_keys(calls: pl.DataFrame) -> pl.DataFrame:
    for name, labels in _KEYS.items():
        # A call with no input, such as a failed one, tells its neighbours nothing.
        calls = calls.with_columns(pl.struct(*labels, size > 0).hash().alias(name))
    return calls


def _ends(key: str, among: pl.Expr | None = None, count: int = 1) -> pl.Expr:
    """Whether a call is one of the last `count` with its key, counting only calls `among`."""
    if among is None:
        return pl.col(key).is_last_distinct()
    if count == 1:
        return among & pl.when(among).then(key).is_last_distinct()
    return among & (among.cum_sum(reverse=True).over(key) <= count)


def _roles() -> list[pl.Expr]:
    cached, touches = pl.when(read + written > 0).then(read + written), pl.col("left") > 0
    roles = {
        "stream": _ends("prefix", touches)
        | _ends("prefix")
        | _ends("prefix", size == size.min().over("prefix"))
        | _ends("stream", written > 0)
        | _ends("prefix", pl.col("sample").is_not_null(), PREFIX_SAMPLES)
        | _ends("stream", pl.col("visit_missed").is_not_null(), PREFIX_SAMPLES)
        | _ends("stream", (cached == cached.min().over("stream")).fill_null(False))
        | _ends("stream", (pl.col("survived") == pl.col("survived").max().over("stream")).fill_null(False)),
        "tenant_prefix": _ends("tenant_prefix", touches)
        | _ends("tenant_prefix", pl.col("tenant_sample").is_not_null(), TENANT_SAMPLES),
        "dialogue": _ends("thread"),
        "build": _ends("build"),
        # Blame asks only whether it was within the short lifetime.
        "own_build": _ends("own_build") & (at >= at.max() - pl.col("short")),
    }
    return [roles[key].alias(f"for_{key}") for key in _ROLE_KEYS]


def _conclude(name: str, value: pl.Expr) -> pl.Expr:
    return pl.when(is_fresh).then(value).otherwise(name).alias(name)


def _carry(calls: pl.DataFrame, name: str, value: pl.Expr, key: str) -> pl.DataFrame:
    """The latest conclusion under a key, this call's included."""
    return calls.with_columns(_latest(calls, key, _conclude(name, value)).alias(name))


def _with_left(calls: pl.DataFrame) -> pl.DataFrame:
    """What each call left cached. The least that a stream has been seen to cache overrides the published minimum."""
    has_writes = pl.col("writes") | (written > 0).cum_max().over("stream")
    least_cached = pl.when(read + written > 0).then(read + written).otherwise(2**62).cum_min().over("stream")
    calls = calls.with_columns(
        reports_writes=has_writes & (pl.col("counters") == Counters.READS_AND_WRITES),
        least=pl.min_horizontal("minimum", least_cached),
    )
    left = pl.when("reports_writes").then(read + written).when(size >= pl.col("least")).then(size).otherwise(0)
    return calls.with_columns(_conclude("left", left))


def _with_previous_call(calls: pl.DataFrame) -> pl.DataFrame:
    # A history ends in what was written last, which is the short bucket where both were.
    bucket = pl.when(pl.col("cache_write") > 0).then("short").when(written > 0).then("long")
    calls = _carry(calls, "thread_bucket", bucket, "thread")
    calls = _carry(calls, "thread_used", pl.when(pl.col("kind") != "keepalive").then(at), "thread")
    names = (
        "duration_ms",
        "thread_used",
        "at",
        "left",
        "input",
        "cache_read",
        "answered_at",
        "prompt_version",
        "kind",
        "cache_ttl",
        "thread_bucket",
    )
    calls = previous(calls, "thread", names, "previous_")
    # A compaction starts the history afresh.
    continues = ((pl.col("conversation") != "") & (pl.col("previous_kind") != "compaction")).fill_null(False)
    return calls.with_columns(continues=continues, follows=continues & (pl.col("previous_left") > 0))


def _with_warmth(calls: pl.DataFrame) -> pl.DataFrame:
    """For the shared prefix and the tenant's own: the time since its use, its lifetime, and when it was ready."""
    touches = pl.col("left") > 0
    bucket = pl.when(read == 0).then(
        pl.when(pl.col("cache_write_long") > 0).then("long").when(written > 0).then("short")
    )
    calls = _carry(calls, "prefix_bucket", bucket, "prefix").with_columns(build_gap=at.diff().over("build"))
    calls = calls.with_columns(asked=pl.coalesce(pl.col("cache_ttl") * SECOND, "prefix_bucket", "thread_bucket"))
    for key in ("prefix", "tenant_prefix"):
        calls = previous(calls, key, ["at", "asked", "left"], f"{key}_", among=touches)
        gap, lifetime = at - pl.col(f"{key}_at"), pl.col(f"{key}_asked")
        calls = calls.with_columns(
            gap.alias(f"{key}_gap"),
            (gap <= pl.coalesce("fixed", lifetime, "short")).fill_null(False).alias(f"{key}_warm"),
        )
        # A call that finds the prefix cold writes it, unless it read most of it after all.
        readable = pl.when(read * 2 > pl.col("left")).then(at).otherwise("answered_at")
        calls = _carry(calls, f"{key}_ready", pl.when(touches & ~pl.col(f"{key}_warm")).then(readable), key)
    return calls


def _with_stable_prefix(calls: pl.DataFrame) -> pl.DataFrame:
    def sample(key: str) -> pl.Expr:
        is_warm = pl.col(f"{key}_warm") | (~pl.col("reports_writes") & pl.col(f"{key}_gap").is_not_null())
        return pl.when(~pl.col("follows") & (read > 0) & is_warm & (at >= pl.col(f"{key}_ready"))).then(read)

    has_tenant = pl.col("tenant") != ""
    calls = calls.with_columns(
        _conclude("sample", sample("prefix")),
        _conclude("tenant_sample", pl.when(has_tenant).then(sample("tenant_prefix"))),
    )
    calls = _with_usual_read(calls, "sample", "prefix", PREFIX_SAMPLES)
    calls = _with_usual_read(calls, "tenant_sample", "tenant_prefix", TENANT_SAMPLES)
    calls = calls.with_columns(
        stable=pl.coalesce(
            _latest(calls, "tenant_prefix", pl.col("tenant_sample_usual")),
            pl.col("sample_usual").forward_fill().over("prefix"),
            pl.col("sample_usual").forward_fill().over("stream"),
        ),
        fullest=pl.col("sample_high").forward_fill().over("prefix"),
    )
    # A visit finds the prefix warm from other tenants alone. If visits miss, tenants have prefixes of their own.
    is_visit = has_tenant & ~pl.col("follows") & pl.col("prefix_warm") & ~pl.col("tenant_prefix_warm")
    missed = ~close_to(read, pl.min_horizontal(pl.max_horizontal("stable", "fullest", 0), size))
    calls = calls.with_columns(_conclude("visit_missed", pl.when(is_visit).then(missed.cast(pl.Int64))))
    visit = pl.col("visit_missed")
    missed_share = pl.when(visit.is_not_null()).then(
        visit.rolling_mean(PREFIX_SAMPLES, min_samples=1).over("stream", visit.is_null())
    )
    calls = calls.with_columns(missed_share=missed_share)
    differ = has_tenant & (pl.col("missed_share").forward_fill().over("stream") >= 0.5).fill_null(False)
    return calls.with_columns(tenants_differ=differ)


def _with_usual_read(calls: pl.DataFrame, name: str, key: str, window: int) -> pl.DataFrame:
    """What the latest samples agree on. Where they differ, some hold untagged histories: the least is shared."""
    samples = calls.select(key, name).with_row_index().drop_nulls()
    low, high = (
        pl.col(name).rolling_quantile(share, "higher", window, min_samples=1).over(key) for share in (0.25, 0.75)
    )
    samples = samples.with_columns(low=low, high=high, least=pl.col(name).rolling_min(window, min_samples=1).over(key))
    usual = pl.when(pl.col("low") >= 0.98 * pl.col("high")).then("low").otherwise("least")
    found = samples.select(
        "index", usual.cast(pl.Int64).alias(f"{name}_usual"), pl.col("high").cast(pl.Int64).alias(f"{name}_high")
    )
    places = pl.select(index=pl.int_range(calls.height, dtype=pl.get_index_type()))
    return calls.hstack(places.join(found, on="index", how="left", maintain_order="left").drop("index"))


def _with_lifetimes(calls: pl.DataFrame) -> pl.DataFrame:
    """Settle on the prefix that a call should find: its conversation's, its tenant's or the shared one."""

    def pick(of_thread: pl.Expr, name: str) -> pl.Expr:
        shared = pl.when("tenants_differ").then(f"tenant_prefix_{name}").otherwise(f"prefix_{name}")
        return pl.when("follows").then(of_thread).otherwise(shared)

    expected = pl.when("follows").then("previous_left").otherwise("stable")
    calls = calls.with_columns(expected=expected.clip(upper_bound=size))
    previous_was_writing = ~close_to(pl.col("previous_cache_read"), pl.col("expected"))
    calls = calls.with_columns(
        gap=pick(at - pl.col("previous_at"), "gap"),
        asked=pick(
            pl.coalesce(pl.col("previous_cache_ttl") * SECOND, "previous_thread_bucket", "prefix_asked"), "asked"
        ),
        ready=pick(pl.when(previous_was_writing).then("previous_answered_at"), "ready"),
        is_hit=close_to(read, pl.col("expected")),
    )
    # Reading no more than the shared prefix proves nothing about a conversation's own gap: others kept that warm.
    proves_gap = pl.col("is_hit") & (~pl.col("follows") | ~close_to(pl.col("stable").fill_null(0), read))
    calls = calls.with_columns(
        _conclude("survived", pl.when(proves_gap & (pl.col("gap") > pl.col("short"))).then("gap"))
    )
    longest = pl.col("survived").fill_null(0).cum_max().over("stream")
    return calls.with_columns(lifetime=pl.coalesce("fixed", "asked", pl.max_horizontal("short", longest)))


def _with_last_use(calls: pl.DataFrame) -> pl.DataFrame:
    """For the replay, which leaves pings out and also asks about calls that cached nothing."""
    calls = _carry(calls, "prefix_used", pl.when(pl.col("kind") != "keepalive").then(at), "prefix")
    calls = _carry(calls, "has_threads", pl.when("continues").then(1), "stream")
    calls = previous(calls, "prefix", ["prefix_used", "left", "duration_ms"], "before_")
    return calls.with_columns(least_input=size.cum_min().over("prefix"))
