"""Finds calls that seem to have been sent twice, under different ids.

Twins have the same model and token counts and start within moments. Fixed-size calls and fan-out look like that
too, so twins must be alone with their counts for a good while, and two from one sender must agree in more.
"""

import polars as pl

from analysis.core.health import SENDER
from ingest.records import DAY, MINUTE, SECOND

MOMENT = 2 * SECOND
# Without a start time a call is dated by its arrival, which is after its answer.
UNTIMED_MOMENT = MINUTE
ALONE = 10 * MINUTE
# Shorter answers, such as a label, are the same length by nature.
TELLING_OUTPUT = 10
MIN_PAIRS = 5
# Of a sender's calls in a day. Between two senders of short answers, chance alone can pair off 18%.
MIN_SHARE_WITHIN, MIN_SHARE_ACROSS = 0.1, 0.25

OTHER_SENDER = [f"other_{label}" for label in SENDER]
_SAME_REQUEST = ("prompt", "conversation", "task", "tenant", "message_hashes")
_FACTS = ["at", *SENDER, *_SAME_REQUEST, "cache_read", "timed", "duration_ms", "output", "cost", "peers"]

_at = pl.col("at")


def find(calls: pl.DataFrame) -> pl.DataFrame:
    """For each day, model and two senders: the pairs, what one call of each cost, and the smaller sender's calls."""
    pairs = _lone_pairs(calls).filter(_are_close(), _may_agree("environment"))
    pairs = pairs.filter(~_is_one_sender() | _is_one_request())
    return pairs.group_by("day", "name", *SENDER, *OTHER_SENDER).agg(
        pairs=pl.len().cast(pl.Int64),
        peers=pl.min_horizontal("peers", _other("peers")).first().cast(pl.Int64),
        # The cheaper one, since a source without cache counters overstates the cost.
        cost=pl.min_horizontal("cost", _other("cost")).sum(),
        priced=pl.coalesce("cost", _other("cost")).count().cast(pl.Int64),
        first=pl.min_horizontal(_at, _other("at")).min(),
        last=pl.max_horizontal(_at, _other("at")).max(),
    )


def suspects(found: pl.DataFrame) -> pl.DataFrame:
    """The senders with more twins than chance gives, dearest first."""
    share = pl.when(_is_one_sender()).then(MIN_SHARE_WITHIN).otherwise(MIN_SHARE_ACROSS)
    common = found.filter(pl.col("pairs") >= share * pl.col("peers"))
    sums = common.group_by(*SENDER, *OTHER_SENDER).agg(
        pl.col("pairs", "cost", "priced").sum(), pl.col("first").min(), pl.col("last").max()
    )
    return sums.filter(pl.col("pairs") >= MIN_PAIRS).sort("cost", "pairs", *SENDER, descending=True)


def _other(name: str) -> pl.Expr:
    return pl.col(f"other_{name}")


def _is_one_sender() -> pl.Expr:
    return (pl.col("source") == _other("source")) & (pl.col("service") == _other("service"))


def _lone_pairs(calls: pl.DataFrame) -> pl.DataFrame:
    """Each two calls with the same counts and no third near them, side by side in the order of their senders."""
    # A gateway puts the provider before the model's name.
    names = {model: model.rpartition("/")[2] for model in calls["model"].unique()}
    keyed = calls.with_columns(name=pl.col("model").replace(names), day=_at // DAY * DAY).with_columns(
        counts=pl.struct("name", "input", "output").hash(), peers=pl.len().over("day", "name", *SENDER)
    )
    counts = pl.col("counts")
    starts_run = ((counts != counts.shift()) | (_at.diff() > ALONE)).fill_null(True)
    places = (
        keyed.lazy()
        .select("counts", "at", "input")
        .with_row_index()
        .filter(pl.col("input") > 0, counts.is_duplicated())
        .sort("counts", "index")
        .with_columns(starts=starts_run, following=pl.col("index").shift(-1))
        .filter("starts", ~pl.col("starts").shift(-1, fill_value=True), pl.col("starts").shift(-2, fill_value=True))
        .collect()
    )
    facts = keyed.select("day", "name", *_FACTS)
    both = pl.concat(facts[places[side]].with_row_index("pair") for side in ("index", "following"))
    both = both.sort("pair", *SENDER, "at")
    return both.gather_every(2).hstack(both.gather_every(2, 1).select(pl.col(_FACTS).name.prefix("other_")))


def _are_close() -> pl.Expr:
    # One of two sources may date a call by its end.
    took = (pl.max_horizontal("duration_ms", _other("duration_ms"), 0) * 1000).clip(upper_bound=UNTIMED_MOMENT)
    allowed = MOMENT + took * (pl.col("source") != _other("source"))
    both_timed = pl.col("timed") & _other("timed")
    return (_at - _other("at")).abs() <= pl.when(both_timed).then(allowed).otherwise(UNTIMED_MOMENT)


def _may_agree(label: str) -> pl.Expr:
    return (pl.col(label) == _other(label)) | (pl.col(label) == "") | (_other(label) == "")


def _is_one_request() -> pl.Expr:
    """Two real requests take different times, and their answers differ in length unless a limit cut them short."""
    took, other_took = pl.col("duration_ms"), _other("duration_ms")
    at_a_limit = pl.len().over("name", "output") > pl.max_horizontal(2, pl.len().over("name", "prompt") / 5)
    return pl.all_horizontal(
        *(_may_agree(label) for label in _SAME_REQUEST),
        pl.col("cache_read") == _other("cache_read"),
        ((took - other_took).abs() <= 5 + took / 200).fill_null(True),
        pl.col("output") >= TELLING_OUTPUT,
        ~at_a_limit,
    )
