"""The job that takes blame over the days whose evidence changed."""

from collections.abc import Callable

import msgspec
import numpy as np
import polars as pl
import xxhash
from django.db.models import F, Max
from django.db.models.functions import Greatest

from analysis import chores, findings, sheets
from analysis.core.blame import cells as cell_arrays
from analysis.core.blame.cells import Cells, Line, Variant
from analysis.core.blame.days import judge_day
from analysis.core.blame.evidence import LINE, SLOT
from analysis.core.blame.state import decode_faults
from analysis.core.blame.window import AHEAD, BACK, in_window
from analysis.models import BlameDay, Ruling
from ingest import database
from ingest.courtesy import give_way
from ingest.models import Project, Step
from ingest.records import DAY
from ingest.spans import Span

# Days judged from one load of evidence, which bounds memory.
STRETCH = 7 * DAY
_NO_FAULTS = msgspec.msgpack.encode([])


def line_key(line: Line) -> int:
    return database.hash64("\0".join(line))


def run(project: Project, report: Callable[[int, int], None]) -> None:
    due = project.chores.filter(step=Step.BLAME).order_by("start")
    newest = due.aggregate(newest=Max("pk"))["newest"] or 0
    carries_on = False
    # Work booked meanwhile waits for the next run, or a busy project's run would never end.
    while (chore := due.first()) and (carries_on or due.filter(pk__lte=newest).exists()):
        start = chore.start - chore.start % DAY - AHEAD
        covered = due.filter(pk__in=list(due.filter(start__lt=start + STRETCH).values_list("pk", flat=True)[:10_000]))
        last = covered.aggregate(end=Max("end"))["end"]
        # Evidence is in the windows of the day before it and of some days after.
        days = Span(start, min(start + STRETCH, last - last % DAY + DAY + BACK))
        carries_on = _judge_days(project, days, report)
        with database.writing():
            resume = days.end + AHEAD
            covered.filter(end__lt=days.end - BACK).delete()
            covered.update(start=resume, end=Greatest(F("end"), resume + 1))
            if carries_on and project.blocks.filter(end__gt=days.end).exists():
                chores.book(project, Step.BLAME, [Span(resume, resume + 1)])


def _judge_days(project: Project, days: Span, report: Callable[[int, int], None]) -> bool:
    """Return whether what is carried past these days changed."""
    reach = Span(days.start - BACK, days.end + AHEAD)
    evidence = sheets.despite_jobs(lambda: sheets.read(project, "evidence", reach))
    in_reach = pl.col("slot").is_between(reach.start // SLOT, reach.end // SLOT, closed="left")
    lines = {} if evidence is None else cell_arrays.split(evidence.filter(in_reach))
    judged: dict[int, dict[int, BlameDay]] = {}
    for row in project.blame_days.filter(day__gte=days.start, day__lt=days.end).order_by("day"):
        judged.setdefault(row.line, {})[row.day] = row

    carries_on = False
    for done, (line, (cells, variants)) in enumerate(lines.items(), 1):
        key = line_key(line)
        carries_on |= _judge_line(project, line, cells, variants, days, judged.pop(key, {}))
        report(done, len(lines))
    for key, rows in judged.items():
        with database.writing():
            _forget(project, key, list(rows))
            findings.reconcile(project, key, None, days.start)
    return carries_on or bool(judged)


def _judge_line(
    project: Project, line: Line, cells: Cells, variants: list[Variant], days: Span, old: dict[int, BlameDay]
) -> bool:
    key = line_key(line)
    earlier = project.blame_days.filter(line=key, day__lt=days.start).order_by("-day").values_list("faults", flat=True)
    state = bytes(earlier.first() or _NO_FAULTS)
    old_state = bytes(old[max(old)].faults) if old else state
    new_days, rulings = [], []
    for day in (np.unique(cells["slot"] * SLOT // DAY) * DAY).tolist():
        if not days.start <= day < days.end:
            continue
        give_way()
        checksum = _checksum(in_window(cells, day), variants, state)
        if day in old and old[day].checksum == checksum:
            state = bytes(old.pop(day).faults)
            continue
        faults, ruled = judge_day(cells, variants, day, decode_faults(state))
        state = msgspec.msgpack.encode(faults)
        new_days.append(BlameDay(project=project, line=key, day=day, checksum=checksum, faults=state))
        for ruling in ruled:
            fields = msgspec.structs.asdict(ruling)
            release, version = fields.pop("variant")
            rulings.append(
                Ruling(
                    project=project,
                    line=key,
                    release=release,
                    prompt_version=version,
                    **dict(zip(LINE, line, strict=True)),
                    **fields,
                )
            )
    if old or new_days:
        with database.writing():
            _forget(project, key, list(old))
            BlameDay.objects.bulk_create(new_days)
            Ruling.objects.bulk_create(rulings)
            findings.reconcile(project, key, line, days.start)
    return state != old_state


def _checksum(cells: Cells, variants: list[Variant], state: bytes) -> int:
    """Variants count by name, since their numbers depend on how many days were loaded."""
    named = cells.copy()
    used, named["variant"] = np.unique(cells["variant"], return_inverse=True)
    return (
        xxhash.xxh3_64_intdigest(
            named.tobytes() + msgspec.msgpack.encode([variants[number] for number in used]) + state
        )
        >> 1
    )


def _forget(project: Project, line: int, days: list[int]) -> None:
    project.blame_days.filter(line=line, day__in=days).delete()
    for day in days:
        project.rulings.filter(line=line, at__gte=day, at__lt=day + DAY).delete()
