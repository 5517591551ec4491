"""Moves acknowledged calls from their batches into blocks. Filing the same batch twice changes nothing."""

import zlib
from collections.abc import Iterator
from itertools import accumulate

import polars as pl

from ingest import blocks, database, frames, ledger
from ingest.models import Batch, Project
from ingest.records import to_micros

ROUND_CALLS = 250_000
ROUND_BATCHES = 10_000
# Begins the id made up for a call that has none. No sender's id can hold it.
ANONYMOUS = "\0"


def rounds(project: Project) -> Iterator[list[Batch]]:
    """The batches of calls that are waiting now, oldest first, a memory's worth at a time."""
    waiting = project.batches.filter(kind=Batch.Kind.CALLS).order_by("pk")
    last = waiting.values_list("pk", flat=True).last() or 0
    while sizes := list(waiting.filter(pk__lte=last).values_list("pk", "size")[:ROUND_BATCHES]):
        before = accumulate((size for _, size in sizes), initial=0)
        taken = [pk for (pk, _), calls in zip(sizes, before, strict=False) if calls < ROUND_CALLS]
        yield list(waiting.filter(pk__in=taken))


def file(project: Project, batches: list[Batch]) -> None:
    # A call can be older than what is kept only if retention was shortened while it was on its way.
    arrived = _read(batches).filter(pl.col("at") >= project.retired_until)
    contested = arrived.filter("has_repeats")["id"].unique()
    arrived = arrived.drop("has_repeats")
    keys = {call_id: ledger.key_of(project.pk, call_id) for call_id in contested}
    candidates = pl.concat([arrived, *_filed_rivals(project, keys)])
    winners = frames.standing(candidates)

    # A loser's block is visited too, to take it out.
    is_contested = pl.col("id").is_in(contested.implode())
    visits = pl.concat([winners.with_columns(stands=True), candidates.filter(is_contested).with_columns(stands=False)])
    for span, rows in blocks.route(project, visits):
        before = blocks.read(project, span)
        kept = before.join(rows, on="id", how="anti")
        after = frames.in_order(pl.concat([kept, rows.filter("stands").drop("stands")]))
        if not after.equals(before):
            blocks.write(project, span, after)

    moved = winners.filter(is_contested).select("id", "at")
    with database.writing():
        ledger.move({keys[call_id]: at for call_id, at in moved.iter_rows()})
        Batch.objects.filter(pk__in=[batch.pk for batch in batches]).delete()


def _read(batches: list[Batch]) -> pl.DataFrame:
    calls = frames.from_lines(b"".join(zlib.decompress(batch.lines) for batch in batches))
    origins = pl.DataFrame(
        [
            (batch.has_repeats, f"{ANONYMOUS}{to_micros(batch.received_at)}.{batch.pk}.", batch.size)
            for batch in batches
        ],
        schema=["has_repeats", "stem", "size"],
        orient="row",
    )
    origins = origins.with_columns(place=pl.int_ranges("size")).explode("place")
    named = pl.col("id") != ""
    return calls.with_columns(
        has_repeats=named & origins["has_repeats"],
        id=pl.when(named).then("id").otherwise(origins["stem"] + origins["place"].cast(pl.String)),
    )


def _filed_rivals(project: Project, keys: dict[str, int]) -> Iterator[pl.DataFrame]:
    """The calls already in blocks that have one of the contested ids."""
    if not keys:
        return
    times = pl.DataFrame({"at": list(ledger.look_up(keys.values()).values())}, schema={"at": pl.Int64})
    contested = pl.DataFrame({"id": list(keys)})
    for span, _ in blocks.route(project, times):
        yield blocks.read(project, span).join(contested, on="id", how="semi")
