"""The job that judges and prices blocks."""

import zlib
from collections.abc import Callable
from itertools import accumulate

import msgspec
import polars as pl

from analysis import chores, merging, price_rules, price_updates, sheets, tasking
from analysis.core import memory, releases
from analysis.core.blame.evidence import SLOT
from analysis.core.digest import MERGES, Terms, digest, digest_summary
from ingest import blocks, database
from ingest.models import Batch, Project, Step
from ingest.records import Deploy
from ingest.spans import ALWAYS, PERIOD, Span, period_of

# Bounds the time and memory of judging one block.
MAX_REMEMBERED = 400_000


def note_deploys(project: Project, batch: Batch) -> None:
    """A deploy record names the calls from its time until the next one for the same place."""
    places: dict[tuple[str, str, str], list[int]] = {}
    for deploy in msgspec.json.Decoder(Deploy).decode_lines(zlib.decompress(batch.lines)):
        places.setdefault((deploy.environment, deploy.service, deploy.prompt), []).append(deploy.at)
    spans = []
    for (environment, service, prompt), times in places.items():
        later = project.deploys.filter(environment=environment, service=service, prompt=prompt, at__gt=max(times))
        # A deploy with a prompt may carry a release too, which any later release would end.
        end = None if prompt else later.order_by("at").values_list("at", flat=True).first()
        spans.append(Span(min(times), end or ALWAYS.end))
    chores.book(project, Step.DIGEST, spans)


def run(project: Project, report: Callable[[int, int], None]) -> None:
    touched = []
    for span in chores.blocks_due(project, Step.DIGEST, report):
        touched.append(span)
        (_reprice_summary if span.end <= project.retired_until else _digest_block)(project, span)
    merging.run(project, Step.DIGEST, MERGES, touched)


def _reprice_summary(project: Project, span: Span) -> None:
    """Without raw calls, verdicts, tasks and findings stay as they were."""
    summary = sheets.read(project, "summary", span)
    assert summary is not None, "a retired block has its summary"
    packed = sheets.pack(project, span, digest_summary(summary, _terms(project, span)))
    with database.writing():
        sheets.replace(project, span, packed)


def _digest_block(project: Project, span: Span) -> None:
    period = period_of(span.start)
    earlier = sheets.before(project, "remembered", Span(period.start - PERIOD, span.start))
    remembered = [sheets.prepared(entry, memory.recall) for entry in _latest(earlier)]
    calls = blocks.read(project, span)
    if calls.is_empty() and span not in blocks.spans(project, span):
        return  # Filing has just halved it, and booked the halves.
    tables = digest(calls, remembered, _terms(project, span))

    remembered_before = sheets.read(project, "remembered", span)
    shown, changes = _uncovered(project, span, tables)
    packed = sheets.pack(project, span, tables)
    with database.writing():
        sheets.replace(project, span, packed)
        if remembered_before is None or not remembered_before.equals(tables["remembered"]):
            chores.book(project, Step.DIGEST, [Span(span.end, period.end + PERIOD)])
        if changes:
            tasking.note_parts(project, shown, changes["task_parts"])
        if changes and not changes["evidence"].is_empty():
            first, last = changes["evidence"]["slot"].sort().gather([0, -1])
            chores.book(project, Step.BLAME, [Span(first * SLOT, (last + 1) * SLOT)])


def _uncovered(project: Project, span: Span, tables: dict[str, pl.DataFrame]) -> tuple[Span, dict[str, pl.DataFrame]]:
    """Where later stages will see a change once this block's sheets are stored, and the rows that differ.

    They see a halved block's old sheets until its last half is digested, and then every half's at once.
    """
    old = next(iter(sheets.listing(project, "evidence", span)), span)
    if old.end > span.end and blocks.overlapping(project, Span(span.end, old.end)).exists():
        return span, {}
    changes = {}
    for name in ("evidence", "task_parts"):
        halves = sheets.load(sheets.before(project, name, Span(old.start, span.start)))
        changes[name] = _changes(sheets.read(project, name, span), pl.concat([*halves, tables[name]]))
    return Span(old.start, old.end), changes


def _latest(entries: list[sheets.Entry]) -> list[sheets.Entry]:
    rows_after = accumulate((entry.rows for entry in reversed(entries)), initial=0)
    return [entry for entry, rows in zip(reversed(entries), rows_after, strict=False) if rows < MAX_REMEMBERED][::-1]


def _changes(old: pl.DataFrame | None, new: pl.DataFrame) -> pl.DataFrame:
    """The rows that are in one and not the other."""
    if old is None:
        return new
    both = pl.concat([old, new])
    return both.filter(both.with_columns(pl.col(pl.Float64).round_sig_figs(9)).hash_rows().is_unique())


def _terms(project: Project, span: Span) -> Terms:
    project.refresh_from_db(fields=["time_zone"])
    rows = project.deploys.filter(at__lt=span.end).values_list(*releases.DEPLOY_SCHEMA)
    deploys = pl.DataFrame(list(rows), schema=releases.DEPLOY_SCHEMA, orient="row")
    price_updates.use_current()
    book = price_rules.book_of(project)
    return Terms(project.time_zone, releases.in_force_from(deploys, span.start), book.quote, book.rules)
