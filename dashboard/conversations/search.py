"""Finds a conversation's calls while reading as few blocks as it can."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from analysis import sheets
from analysis.models import Sheet
from dashboard import tables
from ingest import frames
from ingest.models import Project
from ingest.records import DAY
from ingest.spans import Span

QUIET = DAY  # no cache outlives this, so calls further apart have no bearing on each other
CALLS_EACH_WAY = 250
_BLOCKS_EACH_WAY = 16
_REACH = 60 * DAY


class Stretch(NamedTuple):
    """Calls in order, and the times from which to read on where a limit cut them short."""

    calls: pl.DataFrame
    earlier: int | None
    later: int | None


def find(project: Project, name: str, span: Span) -> tuple[str, int] | None:
    """The id as it is stored, and when its latest call in a span began. A pasted id may have spaces around it."""

    def look() -> tuple[str, int] | None:
        entries = sheets.listing(project, "calls", span)
        for spelling in dict.fromkeys(filter(None, [name, name.strip()])):
            for entry in reversed(entries):
                calls = _calls(entry, spelling)
                if calls is not None and (calls := calls.filter(tables.during(span))).height:
                    return spelling, calls["at"][-1]
        return None

    return sheets.despite_jobs(look)


def around(project: Project, name: str, at: int) -> Stretch | None:
    """The calls on each side of a time, until the conversation falls quiet."""

    def read() -> Stretch | None:
        entries = sheets.listing(project, "calls", Span(max(at - _REACH, 0), at + _REACH))
        before, earlier = _walk([entry for entry in reversed(entries) if entry.start < at], name, at, forward=False)
        after, later = _walk([entry for entry in entries if entry.end > at], name, at, forward=True)
        parts = [part.reverse() for part in reversed(before)] + after
        return Stretch(pl.concat(parts), earlier, later) if parts else None

    return sheets.despite_jobs(read)


def _walk(entries: Sequence[sheets.Entry], name: str, at: int, forward: bool) -> tuple[list[pl.DataFrame], int | None]:
    """Calls going away from a time, and where to go on from if there are more."""
    parts: list[pl.DataFrame] = []
    reached, room = at, CALLS_EACH_WAY
    for entry in entries:
        if (entry.start - reached if forward else reached - entry.end) > QUIET:
            break
        if (calls := _calls(entry, name)) is None:
            continue
        calls = calls.filter(pl.col("at") >= at) if forward else calls.filter(pl.col("at") < at).reverse()
        if calls.is_empty():
            continue
        if not room or len(parts) == _BLOCKS_EACH_WAY:
            return parts, calls["at"][0]
        parts.append(calls.head(room))
        if calls.height > room:
            return parts, calls["at"][room]
        reached, room = calls["at"][-1], room - calls.height
    return parts, None


def _calls(entry: sheets.Entry, name: str) -> pl.DataFrame | None:
    """None, without loading the block, where it lacks the conversation."""
    held = sheets.derived((entry.checksum, "conversations"), partial(_hashed_ids, entry))
    if not (held["conversation"] == pl.Series([name]).hash()).any():
        return None
    return sheets.load([entry])[0].filter(pl.col("conversation") == name)


def _hashed_ids(entry: sheets.Entry) -> pl.DataFrame:
    data = Sheet.objects.filter(pk=entry.pk).values_list("data", flat=True).first()
    if data is None:
        raise sheets.Replaced
    return frames.unpack(data, ["conversation"]).select(pl.col("conversation").hash().unique())
