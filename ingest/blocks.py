"""Reads and rewrites blocks of raw calls. Writers hold the project's lock."""

from collections.abc import Iterator

import polars as pl
from django.db.models import QuerySet

from ingest import database, frames
from ingest.models import Block, Project, Step
from ingest.spans import PERIOD, Span, period_of

MAX_CALLS = 32_768


def overlapping(project: Project, span: Span) -> QuerySet[Block]:
    earliest = period_of(span.start).start
    blocks = project.blocks.filter(start__gte=earliest, start__lt=span.end, end__gt=span.start)
    return blocks.order_by("start")


def spans(project: Project, within: Span) -> list[Span]:
    return [Span(*row) for row in overlapping(project, within).values_list("start", "end")]


def read(project: Project, span: Span) -> pl.DataFrame:
    """The calls of the block with this span; none if there is no such block yet."""
    data = project.blocks.filter(start=span.start, end=span.end).values_list("calls", flat=True).first()
    return frames.SCHEMA.to_frame() if data is None else frames.unpack(data)


def route(project: Project, rows: pl.DataFrame) -> Iterator[tuple[Span, pl.DataFrame]]:
    """Share out rows by their `at` among the blocks that hold those times, or would. A block may come up again."""
    # Only the times are sorted, so that wide rows are copied a few at a time.
    for times in rows.select("at").with_row_index("place").sort("at").iter_slices(2 * MAX_CALLS):
        for start in (times["at"] // PERIOD * PERIOD).unique(maintain_order=True):
            period = period_of(start)
            for span, inside in _descend(period, _cut(times, period), spans(project, period)):
                yield span, rows[inside["place"]]


def _descend(span: Span, rows: pl.DataFrame, existing: list[Span]) -> Iterator[tuple[Span, pl.DataFrame]]:
    if rows.is_empty():
        return
    inside = [block for block in existing if span.start <= block.start < span.end]
    if inside == [span] or (not inside and _fits(span, rows)):
        yield span, rows
        return
    for half in span.halves():
        yield from _descend(half, _cut(rows, half), inside)


def write(project: Project, span: Span, calls: pl.DataFrame) -> None:
    """Replace a block, halving it as far as needed, and book its analysis. `calls` are in order."""
    blocks = [
        Block(project=project, start=part.start, end=part.end, size=rows.height, calls=frames.pack(rows))
        for part, rows in _divide(span, calls)
    ]
    with database.writing():
        project.blocks.filter(start=span.start).delete()
        Block.objects.bulk_create(blocks, batch_size=8)
        project.chores.create(step=Step.DIGEST, start=span.start, end=span.end)


def _divide(span: Span, calls: pl.DataFrame) -> Iterator[tuple[Span, pl.DataFrame]]:
    if _fits(span, calls):
        yield span, calls
        return
    for half in span.halves():
        if not (rows := _cut(calls, half)).is_empty():
            yield from _divide(half, rows)


def _fits(span: Span, rows: pl.DataFrame) -> bool:
    return rows.height <= MAX_CALLS or span.end - span.start == 1


def _cut(rows: pl.DataFrame, span: Span) -> pl.DataFrame:
    return rows[rows["at"].search_sorted(span.start, "left") : rows["at"].search_sorted(span.end, "left")]
