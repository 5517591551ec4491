"""What each call's input would have cost under each caching policy.

A call's cacheable tokens are split into the prefix that it shares, its conversation's own history, and the rest.
Under a policy it reads each part whose gap is within the lifetime, and writes what it does not read. Where the real
cache was warm, the call's real read stands, so edits and stray misses carry over.
"""

from functools import cache
from itertools import product

import polars as pl

from analysis.core.neighbours import at, read, size
from analysis.core.pricing import PICO
from ingest.records import BUCKETS, SECOND

# Keep-alive plans: the wait after a reply or a ping, and when to give up, both in short lifetimes.
PING_PLANS = list(product((0.9, 0.7, 0.5), (2, 5, 11)))
POLICY_COSTS = ["off", "short", "long", *(f"keepalive_{number}" for number in range(len(PING_PLANS)))]
_TAIL_TOKENS = 256  # a history can look this much shorter from its uncached tail alone
_PING_TOKENS = 10  # its own few of input and output, at the input price


def split(traced: pl.DataFrame) -> pl.DataFrame:
    """Each call's `cacheable`, `shared` and `own` tokens, and the gaps that decide whether it can read them."""
    verdict, left, stable = pl.col("verdict"), pl.col("left"), pl.col("stable")
    in_thread = (pl.col("conversation") != "") & pl.col("has_threads").is_not_null()
    # With caching off nothing shows the prefix, but no call is shorter than it.
    guessed = (verdict == "not_cached") & pl.col("reports_writes")
    floor = pl.when(pl.col("least_input") >= pl.col("least")).then("least_input").otherwise(0)
    rewritten = pl.when("reports_writes").then(left.clip(upper_bound=pl.col("prefix_left")))
    prefix = pl.when(guessed).then(floor).otherwise(pl.coalesce(stable, rewritten, 0))
    cacheable = pl.when(~guessed).then(left).when(in_thread).then(size).otherwise(floor)

    def by_tenant(name: str) -> pl.Expr:
        return pl.when("tenants_differ").then(f"tenant_prefix_{name}").otherwise(f"prefix_{name}")

    prefix_was_warm = by_tenant("gap") <= pl.coalesce("fixed", "prefix_asked", "lifetime")
    same_version = pl.col("previous_prompt_version") == pl.col("prompt_version")
    follows = (pl.col("continues") & same_version & (pl.col("follows") | guessed)).fill_null(False)
    shared = (
        pl.when(guessed | ~prefix_was_warm)
        .then(pl.max_horizontal(read, prefix))
        .when(follows)
        .then(pl.min_horizontal(read, stable.fill_null(0)))
        .otherwise(read)
    ).clip(upper_bound=cacheable)
    held = pl.when(guessed).then("previous_input").otherwise("previous_left")
    # A history that shrank was edited, whatever the gap.
    would_read = (
        pl.when(guessed | (verdict == "expired"))
        .then(pl.when(held - cacheable <= _TAIL_TOKENS).then(held.clip(upper_bound=cacheable)).otherwise(0))
        .otherwise(read)
    )
    # A model that reports no writes offers no choice of lifetime: what was warm stays warm.
    kept_warm = ~pl.col("reports_writes") & (verdict != "expired")
    prefix_gap = pl.when("tenants_differ").then("tenant_prefix_gap").otherwise(at - pl.col("before_prefix_used"))
    return traced.select(
        "previous_left",
        "previous_duration_ms",
        "before_left",
        "before_duration_ms",
        "stable",
        "least_input",
        "least",
        "reports_writes",
        "prefix_left",
        "follows",
        "left",
        guessed=guessed,
        in_thread=in_thread,
        cacheable=cacheable,
        shared=shared,
        own=pl.when(follows).then((would_read - shared).clip(0)).otherwise(0),
        shared_gap=pl.when(kept_warm & (read > 0))
        .then(0)
        .when(prefix_gap.is_null() & (read > 0))
        .then(0)
        .otherwise(prefix_gap),
        own_gap=pl.when(kept_warm).then(0).otherwise(at - pl.col("previous_thread_used")),
        idle_for=pl.when(in_thread)
        .then(at - pl.col("previous_thread_used"))
        .otherwise(at - pl.col("before_prefix_used")),
    )


# Dollars a token, worked out once for `rate`.
RATES = [(pl.col(f"{bucket}_rate").cast(pl.Float64) / PICO).alias(f"{bucket}_usd") for bucket in BUCKETS]
WRITE_RATE = pl.when("reports_writes").then("cache_write_usd").otherwise("uncached_usd")


def rate(bucket: str) -> pl.Expr:
    return pl.col(f"{bucket}_usd")


def actual_cost() -> pl.Expr:
    return (pl.col("cost") - pl.col("output_cost")).cast(pl.Float64) / PICO


@cache
def policy_costs() -> dict[str, pl.Expr]:
    """For split and priced calls. Today's pings are left out, since each policy replaces them."""
    short, long = pl.col("short"), pl.col("long")
    costs = [
        size * rate("uncached"),
        _cost(pl.col("shared_gap") <= short, pl.col("own_gap") <= short, "cache_write"),
        _cost(pl.col("shared_gap") <= long, pl.col("own_gap") <= long, "cache_write_long"),
        *(
            _with_pings(short * interval, (short * cut_off / (short * interval)).ceil())
            for interval, cut_off in PING_PLANS
        ),
    ]
    return {name: cost * (pl.col("kind") != "keepalive") for name, cost in zip(POLICY_COSTS, costs, strict=True)}


def _cost(shared_is_warm: pl.Expr, own_is_warm: pl.Expr, bucket: str) -> pl.Expr:
    own_is_warm = own_is_warm.fill_null(False) & (pl.col("own") > 0)
    reads = pl.col("shared") * (shared_is_warm.fill_null(False) | own_is_warm) + pl.col("own") * own_is_warm
    write_rate = pl.when("reports_writes").then(rate(bucket)).otherwise(rate("uncached"))
    cacheable = pl.max_horizontal("cacheable", reads)
    return reads * rate("cache_read") + (cacheable - reads) * write_rate + (size - cacheable) * rate("uncached")


def _with_pings(interval: pl.Expr, most: pl.Expr) -> pl.Expr:
    """Each call is charged all the pings that may follow it, and the next one gets back those that were not sent.

    Conversations are pinged one by one. Where there are none, the shared prefix is.
    """
    short, idle_for = pl.col("short"), pl.col("idle_for")

    def pings(tokens: pl.Expr, reply: pl.Expr, count: pl.Expr) -> pl.Expr:
        # The lifetime runs from the request's start, so after a long reply the first ping writes it all again.
        too_late = (reply + interval > short) & (count > 0)
        each = tokens * rate("cache_read") + _PING_TOKENS * rate("uncached") * (tokens > 0)
        # Other conversations' pings keep the shared prefix warm.
        lapsed = (tokens - pl.col("stable").fill_null(0) * pl.col("in_thread")).clip(0)
        return count * each + too_late * lapsed * (WRITE_RATE - rate("cache_read"))

    def of_last(name: str) -> pl.Expr:
        return pl.when("in_thread").then(f"previous_{name}").otherwise(f"before_{name}")

    last_reply = _micros(of_last("duration_ms"))
    last_held = pl.when("guessed").then("cacheable").otherwise(of_last("left"))
    sent = ((idle_for - last_reply) / interval).floor().clip(0, most)
    refund = pings(last_held, last_reply, most) - pings(last_held, last_reply, sent)
    reach = last_reply + most * interval + short
    served = _cost(pl.col("shared_gap") <= reach, pl.col("own_gap") <= reach, "cache_write")
    return served + pings(pl.col("cacheable"), _micros(pl.col("duration_ms")), most) - refund.fill_null(0)


def _micros(milliseconds: pl.Expr) -> pl.Expr:
    return (milliseconds * 1000).fill_null(5 * SECOND)
