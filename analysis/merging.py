"""Merges the sheets of neighbouring blocks, so that a long range is read from a few.

A merged sheet is only a short cut: it is dropped when a block inside it changes, and readers then use the blocks'.
"""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from analysis import sheets
from ingest import database
from ingest.models import Project
from ingest.spans import PERIOD, Span

# Halvings of a period, widest last: about four minutes, about two hours, and three days.
_WIDTHS = (PERIOD // 1024, PERIOD // 32, PERIOD)
_LEAST_SHEETS = 4

Merge = Callable[[pl.DataFrame], pl.DataFrame]


def run(project: Project, step: str, merges: Mapping[str, Merge], touched: list[Span]) -> None:
    """For the holder of the step's lock, after it has gone over the `touched` blocks."""
    if not touched:
        return
    # A new block also closes the stretch before it.
    reach = Span(min(touched).start - PERIOD, max(touched).end + PERIOD)
    newest = project.blocks.order_by("start").values_list("start", flat=True).last() or 0
    for width in _WIDTHS:
        for span in _unmerged(sheets.fewest(project, next(iter(merges)), reach), width):
            if (
                span.end <= newest
                and not project.chores.filter(step=step, start__lt=span.end, end__gt=span.start).exists()
            ):
                _merge(project, span, merges)


def _unmerged(entries: list[sheets.Entry], width: int) -> Iterator[Span]:
    counts: dict[int, int] = {}
    for entry in entries:
        counts[entry.start // width] = counts.get(entry.start // width, 0) + 1
    return (Span(number * width, (number + 1) * width) for number, count in counts.items() if count >= _LEAST_SHEETS)


def _merge(project: Project, span: Span, merges: Mapping[str, Merge]) -> None:
    tables = {}
    for name, merge in merges.items():
        parts = list(sheets.stream(sheets.fewest(project, name, span)))
        if parts:
            tables[name + sheets.MERGED] = merge(pl.concat(parts, rechunk=True))
    packed = sheets.pack(project, span, tables)
    with database.writing():
        project.sheets.filter(name__in=list(tables), start=span.start, end=span.end).delete()
        project.sheets.bulk_create(packed)
