"""What earlier calls tell a later one: its conversation's last call, how warm its prefix is, how much it should read.

Everything here looks backward only.
"""

from collections.abc import Callable
from typing import Any

import polars as pl

from analysis.core.families import Rules
from analysis.core.memory import PREFIX_SAMPLES, TENANT_SAMPLES, in_context
from analysis.core.neighbours import at, carry, close_to, conclude, latest, previous, read, size, written
from analysis.core.pricing import STEP
from ingest.courtesy import give_way
from ingest.frames import INPUT
from ingest.records import SECOND, Counters

# By provider, model and time.
RulesFor = Callable[[str, str, int], Rules]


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
    facts = in_context(calls, remembered)
    for step in (
        _with_left,
        _with_previous_call,
        _with_warmth,
        _with_stable_prefix,
        _with_lifetimes,
        _with_last_use,
    ):
        give_way()
        facts = step(facts)
    return facts


def _with_left(calls: pl.DataFrame) -> pl.DataFrame:
    """What each call left cached. The least that a stream has been seen to cache overrides the published minimum."""
    has_writes = pl.col("writes") | (written > 0).cum_max().over("stream")
    least_cached = pl.when(read + written > 0).then(read + written).otherwise(2**62).cum_min().over("stream")
    calls = calls.with_columns(
        reports_writes=has_writes & (pl.col("counters") == Counters.READS_AND_WRITES),
        least=pl.min_horizontal("minimum", least_cached),
    )
    left = pl.when("reports_writes").then(read + written).when(size >= pl.col("least")).then(size).otherwise(0)
    return calls.with_columns(conclude("left", left))


def _with_previous_call(calls: pl.DataFrame) -> pl.DataFrame:
    # A history ends in what was written last, which is the short bucket where both were.
    bucket = pl.when(pl.col("cache_write") > 0).then("short").when(written > 0).then("long")
    calls = carry(calls, "thread_bucket", bucket, "thread")
    calls = carry(calls, "thread_used", pl.when(pl.col("kind") != "keepalive").then(at), "thread")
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
    calls = carry(calls, "prefix_bucket", bucket, "prefix").with_columns(build_gap=at.diff().over("build"))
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
        calls = carry(calls, f"{key}_ready", pl.when(touches & ~pl.col(f"{key}_warm")).then(readable), key)
    return calls


def _with_stable_prefix(calls: pl.DataFrame) -> pl.DataFrame:
    def sample(key: str) -> pl.Expr:
        is_warm = pl.col(f"{key}_warm") | (~pl.col("reports_writes") & pl.col(f"{key}_gap").is_not_null())
        return pl.when(~pl.col("follows") & (read > 0) & is_warm & (at >= pl.col(f"{key}_ready"))).then(read)

    has_tenant = pl.col("tenant") != ""
    calls = calls.with_columns(
        conclude("sample", sample("prefix")),
        conclude("tenant_sample", pl.when(has_tenant).then(sample("tenant_prefix"))),
    )
    calls = _with_usual_read(calls, "sample", "prefix", PREFIX_SAMPLES)
    calls = _with_usual_read(calls, "tenant_sample", "tenant_prefix", TENANT_SAMPLES)
    calls = calls.with_columns(
        stable=pl.coalesce(
            latest(calls, "tenant_prefix", pl.col("tenant_sample_usual")),
            pl.col("sample_usual").forward_fill().over("prefix"),
            pl.col("sample_usual").forward_fill().over("stream"),
        ),
        fullest=pl.col("sample_high").forward_fill().over("prefix"),
    )
    # A visit finds the prefix warm from other tenants alone. If visits miss, tenants have prefixes of their own.
    is_visit = has_tenant & ~pl.col("follows") & pl.col("prefix_warm") & ~pl.col("tenant_prefix_warm")
    missed = ~close_to(read, pl.min_horizontal(pl.max_horizontal("stable", "fullest", 0), size))
    calls = calls.with_columns(conclude("visit_missed", pl.when(is_visit).then(missed.cast(pl.Int64))))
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
        conclude("survived", pl.when(proves_gap & (pl.col("gap") > pl.col("short"))).then("gap"))
    )
    longest = pl.col("survived").fill_null(0).cum_max().over("stream")
    return calls.with_columns(lifetime=pl.coalesce("fixed", "asked", pl.max_horizontal("short", longest)))


def _with_last_use(calls: pl.DataFrame) -> pl.DataFrame:
    """For the replay, which leaves pings out and also asks about calls that cached nothing."""
    calls = carry(calls, "prefix_used", pl.when(pl.col("kind") != "keepalive").then(at), "prefix")
    calls = carry(calls, "has_threads", pl.when("continues").then(1), "stream")
    calls = previous(calls, "prefix", ["prefix_used", "left", "duration_ms"], "before_")
    return calls.with_columns(least_input=size.cum_min().over("prefix"))
