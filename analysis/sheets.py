"""Stores and loads sheets. A sheet never changes, so each process keeps the ones that it has lately read."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

import polars as pl
import xxhash
from cachetools import LRUCache

from analysis.models import Sheet
from ingest import blocks, database, frames
from ingest.courtesy import give_way
from ingest.models import Project
from ingest.spans import ALWAYS, Span, period_of

# By `_weight`. The allocator takes about half as much again.
PAGE_CACHE_BYTES, JOB_CACHE_BYTES = 128 * 2**20, 80 * 2**20
MERGED = "+"  # ends the name of a sheet that spans several blocks
_FETCH = 16  # sheets in one query
_ATTEMPTS = 5
_caches: dict[bool, LRUCache[Hashable, pl.DataFrame]] = {
    is_job: LRUCache(size, getsizeof=lambda frame: _weight(frame))
    for is_job, size in ((False, PAGE_CACHE_BYTES), (True, JOB_CACHE_BYTES))
}
_is_job = ContextVar("is_job", default=False)
_cache_lock = threading.Lock()

Found = TypeVar("Found")


class Entry(NamedTuple):
    pk: int
    start: int
    end: int
    rows: int
    checksum: int

    def is_within(self, span: Span) -> bool:
        return span.start <= self.start and self.end <= span.end


class Replaced(Exception):
    """A listed sheet was replaced before it could be read."""


@contextmanager
def as_job() -> Iterator[None]:
    """Jobs keep their sheets apart, so that a busy project's do not push out those of its pages."""
    token = _is_job.set(True)
    try:
        yield
    finally:
        _is_job.reset(token)


def _cache() -> LRUCache[Hashable, pl.DataFrame]:
    return _caches[_is_job.get()]


def listing(project: Project, name: str, span: Span) -> list[Entry]:
    """Each block's sheet, in time order. A halved block's old one stands in until its halves' are all made."""
    return _outermost(_overlapping(project, name, span))


def fewest(project: Project, name: str, span: Span) -> list[Entry]:
    """Like `listing`, with merged sheets in place of their blocks' where they lie inside the span."""
    merged = _outermost(entry for entry in _overlapping(project, name + MERGED, span) if entry.is_within(span))
    edges = [span.start, *(edge for entry in merged for edge in (entry.start, entry.end)), span.end]
    gaps = [Span(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
    return sorted(
        [*merged, *(entry for gap in gaps for entry in listing(project, name, gap))], key=lambda entry: entry.start
    )


def _overlapping(project: Project, name: str, span: Span) -> list[Entry]:
    """Widest first among those with one start. A page lists sheets dozens of times, too often for the ORM."""
    where = f'{Sheet._meta.db_table} WHERE project_id = %s AND name = %s AND start >= %s AND start < %s AND "end" > %s'
    columns = ["id", *(f'"{field}"' for field in Entry._fields[1:])]
    rows = database.select(columns, where, [project.pk, name, period_of(span.start).start, span.end, span.start])
    return sorted(map(Entry._make, rows), key=lambda entry: (entry.start, -entry.end))


def _outermost(entries: Iterable[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if not kept or entry.start >= kept[-1].end:
            kept.append(entry)
    return kept


def before(project: Project, name: str, span: Span) -> list[Entry]:
    """The sheets that end inside a span, passing over an old one that runs past it."""
    found = project.sheets.filter(name=name, start__gte=span.start, start__lt=span.end, end__lte=span.end)
    return [Entry(*row) for row in found.order_by("start").values_list(*Entry._fields)]


def load(entries: Iterable[Entry]) -> list[pl.DataFrame]:
    entries = list(entries)
    with _cache_lock:
        found = {entry.checksum: _cache()[entry.checksum] for entry in entries if entry.checksum in _cache()}
    for checksum, frame in _fetch([entry for entry in entries if entry.checksum not in found]):
        found[checksum] = _keep(checksum, frame)
    return [found[entry.checksum] for entry in entries]


def stream(entries: Iterable[Entry]) -> Iterator[pl.DataFrame]:
    """For one pass over many sheets, which would push the useful ones out of the cache."""
    for entry in entries:
        with _cache_lock:
            frame = _cache().get(entry.checksum)
        yield next(_fetch([entry]))[1] if frame is None else frame


def read(project: Project, name: str, span: Span) -> pl.DataFrame | None:
    """The sheets that overlap a span, as one frame."""
    loaded = load(fewest(project, name, span))
    return pl.concat(loaded) if loaded else None


def despite_jobs(read: Callable[[], Found]) -> Found:
    """Read again if a job replaces a sheet meanwhile."""
    for _ in range(_ATTEMPTS):
        with suppress(Replaced):
            return read()
    return read()


def derived(key: Hashable, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """A frame made from sheets, kept under a key that holds their checksums."""
    with _cache_lock:
        frame = _cache().get(key)
    return _keep(key, make()) if frame is None else frame


def prepared(entry: Entry, prepare: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """A sheet that is only ever used in another form, which is kept in its place."""
    return derived((entry.checksum, prepare), lambda: prepare(next(_fetch([entry]))[1]))


def _fetch(entries: list[Entry]) -> Iterator[tuple[int, pl.DataFrame]]:
    for first in range(0, len(entries), _FETCH):
        wanted = entries[first : first + _FETCH]
        rows = Sheet.objects.filter(pk__in=[entry.pk for entry in wanted]).values_list("checksum", "data")
        if len(rows) < len(set(wanted)):
            raise Replaced
        yield from ((checksum, frames.unpack(data)) for checksum, data in rows)


def _keep(key: Hashable, frame: pl.DataFrame) -> pl.DataFrame:
    if _weight(frame) < _cache().maxsize / 2:
        with _cache_lock:
            _cache()[key] = frame
    return frame


def _weight(frame: pl.DataFrame) -> int:
    """Polars leaves out the 16 bytes that point to each string."""
    return int(frame.estimated_size()) + 16 * frame.height * frame.dtypes.count(pl.String()) + 4096


def pack(project: Project, span: Span, tables: Mapping[str, pl.DataFrame]) -> list[Sheet]:
    sheets = []
    for name, table in tables.items():
        give_way()
        data = frames.pack(table)
        checksum = xxhash.xxh3_64_intdigest(data) >> 1
        sheets.append(
            Sheet(
                project=project,
                name=name,
                start=span.start,
                end=span.end,
                rows=table.height,
                checksum=checksum,
                data=data,
            )
        )
    return sheets


def replace(project: Project, span: Span, sheets: list[Sheet]) -> None:
    """Store a block's sheets, and drop the old ones that no later block still needs as a stand-in."""
    following = blocks.overlapping(project, Span(span.end, ALWAYS.end)).values_list("start", flat=True).first()
    project.sheets.filter(
        name__in=[sheet.name for sheet in sheets],
        start__gte=period_of(span.start).start,
        start__lt=span.end,
        end__gt=span.start,
        end__lte=following or ALWAYS.end,
    ).delete()
    merged = [sheet.name + MERGED for sheet in sheets]
    project.sheets.filter(
        name__in=merged, start__gte=period_of(span.start).start, start__lt=span.end, end__gt=span.start
    ).delete()
    Sheet.objects.bulk_create(sheets)
