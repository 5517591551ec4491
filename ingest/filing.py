"""Moves acknowledged calls from their batches into blocks. Filing the same batch twice changes nothing."""

import zlib
from collections.abc import Iterator
from itertools import accumulate, groupby

import polars as pl

from ingest import blocks, database, frames, ledger
from ingest.courtesy import give_way
from ingest.models import Batch, Project
from ingest.records import to_micros

ROUND_CALLS = 200_000
ROUND_BATCHES = 10_000
_PART = 20_000  # calls read at once, and ids entered in one transaction, which on SQLite holds up every sender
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
    give_way()
    arrived = _read(batches)
    # A call can be older than what is kept only if retention was shortened while it was on its way.
    if (arrived["at"] < project.retired_until).any():
        arrived = arrived.filter(pl.col("at") >= project.retired_until)
    # Copies of a call with one time meet in its block. Those with another are looked for there.
    elsewhere = _entered_elsewhere(project, arrived)
    is_contested = pl.col("id").is_in(elsewhere["id"].implode())
    rivals = [blocks.read(project, span).filter(is_contested) for span, _ in blocks.route(project, elsewhere)]
    copies = pl.concat([arrived.filter(is_contested), *rivals])
    winners = frames.standing(copies)

    # A loser's block is visited too, to take it out.
    uncontested = arrived.filter(~is_contested) if copies.height else arrived
    standing = pl.concat([uncontested, winners]).with_columns(stands=True)
    losers = copies.join(winners, on=["id", "at"], how="anti").with_columns(stands=False)
    for span, rows in blocks.route(project, pl.concat([standing, losers])):
        give_way()
        before = blocks.read(project, span)
        kept = before.join(rows.filter(~pl.col("stands")), on=["id", "at"], how="anti")
        after = frames.in_order(frames.standing(pl.concat([kept, rows.filter("stands").drop("stands")])))
        if not after.equals(before):
            give_way()
            blocks.write(project, span, after)

    moved = {ledger.key_of(project.pk, call_id): at for call_id, at in winners.select("id", "at").iter_rows()}
    with database.writing():
        ledger.move(moved)
        Batch.objects.filter(pk__in=[batch.pk for batch in batches]).delete()


def _read(batches: list[Batch]) -> pl.DataFrame:
    # A part at a time, since the text is as large as the frame.
    parts = groupby(
        zip(batches, accumulate(batch.size for batch in batches), strict=True), lambda pair: pair[1] // _PART
    )
    texts = (b"".join(zlib.decompress(batch.lines) for batch, _ in part) for _, part in parts)
    calls = pl.concat(map(frames.from_lines, texts))
    if (calls["id"] != "").all():
        return calls
    stems = [(f"{ANONYMOUS}{to_micros(batch.received_at)}.{batch.pk}.", batch.size) for batch in batches]
    origins = pl.DataFrame(stems, schema=["stem", "size"], orient="row")
    made_up = (
        origins.with_columns(place=pl.int_ranges("size")).explode("place").select(pl.format("{}{}", "stem", "place"))
    )
    return calls.with_columns(id=pl.when(pl.col("id") != "").then("id").otherwise(made_up.to_series()))


def _entered_elsewhere(project: Project, arrived: pl.DataFrame) -> pl.DataFrame:
    """Enter the ids in the ledger, and return those that it has at another time, with that time."""
    named = arrived.select("id", "at").filter(~pl.col("id").str.starts_with(ANONYMOUS))
    named = named.with_columns(key=ledger.keys_of(project.pk, named["id"])).sort("key")
    found = [row for part in named.iter_slices(_PART) for row in ledger.settle(part.select("key", "at"))]
    entered = pl.DataFrame(found, schema={"key": pl.Int64, "at": pl.Int64}, orient="row")
    return named.select("id", "key").join(entered, on="key").select("id", "at").unique()
