"""The few calls of a block that later ones can depend on.

A block is judged from its own calls and the earlier blocks' remembered ones, with the same result as from all of them.
"""

import polars as pl

from analysis.core.neighbours import at, is_fresh, read, size, with_orders, written

PREFIX_SAMPLES = 16
TENANT_SAMPLES = 5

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


def in_context(calls: pl.DataFrame, remembered: list[pl.DataFrame]) -> pl.DataFrame:
    """The remembered calls that matter, then the fresh ones, all with their keys."""
    facts = calls.select(
        *_FACTS, *(pl.lit(None, kind).alias(name) for name, kind in _CONCLUSIONS.items()), "message_hashes", fresh=True
    )
    facts = _with_keys(facts).drop(_ONLY_IN_KEYS)
    if remembered:
        facts = pl.concat([_bearing_on(facts, pl.concat(remembered)), facts], rechunk=True)
    return with_orders(facts, _KEYS)


def remember(calls: pl.DataFrame, traced: pl.DataFrame) -> pl.DataFrame:
    """The fresh calls that later ones can depend on, each marked with the keys under which it matters."""
    fresh = traced.filter(is_fresh).hstack(calls.select(_ONLY_IN_KEYS)).filter(size > 0).with_columns(_roles())
    return fresh.filter(pl.any_horizontal(_ROLES)).select(*_FACTS, *_CONCLUSIONS, *_ROLES)


def recall(remembered: pl.DataFrame) -> pl.DataFrame:
    """Remembered calls as `in_context` takes them. Keys are not stored, since Polars may change how it hashes."""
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
