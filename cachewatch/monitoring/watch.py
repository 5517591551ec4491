"""Tells jobs that have stopped from jobs that have much to do, by whether their pending work moves."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from analysis import pipeline
from cachewatch.monitoring import backlog
from cachewatch.monitoring.models import Mark, Pulse
from ingest import database
from ingest.models import Project

INTERVAL = timedelta(seconds=15)
LONGEST_SILENCE = timedelta(minutes=2)
LONGEST_STANDSTILL = timedelta(minutes=10)
# Work that has waited this long and still moves is a long job, such as an import or a rebuild.
_LONG_JOB = timedelta(minutes=1)


def pulse() -> Pulse:
    """The first to ask starts the clock."""
    now = timezone.now()
    return Pulse.objects.get_or_create(pk=1, defaults={"swept_at": now, "looked_at": now})[0]


def start_afresh() -> None:
    """For a process that starts all the jobs: the time that it was down is no stall."""
    with database.writing():
        Pulse.objects.all().delete()
        Mark.objects.all().delete()


def note_sweep() -> None:
    if timezone.now() - pulse().swept_at >= INTERVAL:
        with database.writing():
            Pulse.objects.update(swept_at=timezone.now())
        _look()


def condition() -> str:
    """`ok`, `stalled` if no jobs run, or `stuck` if they run and a stage gets nowhere."""
    if _is_silent(pulse().swept_at):
        # Long jobs may be holding every thread, which keeps the sweep out.
        _look()
        if _is_silent(pulse().advanced_at):
            return "stalled"
    return "stuck" if stuck().exists() else "ok"


def stuck() -> QuerySet[Mark]:
    return Mark.objects.filter(moved_at__lt=timezone.now() - LONGEST_STANDSTILL)


def _is_silent(since: datetime | None) -> bool:
    return since is None or timezone.now() - since > LONGEST_SILENCE


def _look() -> None:
    with database.exclusive("watch", wait=False) as held:
        now, before = timezone.now(), pulse()
        if not held or now - before.looked_at < INTERVAL / 2:
            return
        old = {(mark.project_id, mark.stage): mark for mark in Mark.objects.all()}
        projects = pipeline.with_pending_work().filter(deleted_at=None)
        marks = [mark for project in projects for mark in _marks(project, old, now)]
        still = {(mark.project_id, mark.stage) for mark in marks if mark.moved_at != now}
        advanced = bool(old.keys() - still)
        if advanced and _is_silent(before.swept_at):
            # The rest are waiting for a thread.
            for mark in marks:
                mark.moved_at = now
        with database.writing():
            Mark.objects.all().delete()
            Mark.objects.bulk_create(marks)
            Pulse.objects.update(looked_at=now, advanced_at=now if advanced else before.advanced_at)


def _marks(project: Project, old: dict[tuple[int, str], Mark], now: datetime) -> list[Mark]:
    housekeeping = backlog.housekeeping(project)
    marks, has_long_job = [], False
    for stage in pipeline.STAGES:
        mark = old.get((project.pk, stage))
        if mark and mark.state == backlog.state(project, stage, mark.newest) + housekeeping:
            marks.append(mark)
        elif (newest := backlog.newest(project, stage)) is not None:
            state = backlog.state(project, stage, newest) + housekeeping
            marks.append(Mark(project=project, stage=stage, newest=newest, state=state, moved_at=now))
            has_long_job |= mark is not None and backlog.lag(project, stage) > _LONG_JOB
    if has_long_job:
        # The project's other stages wait their turn behind it.
        for mark in marks:
            mark.moved_at = now
    return marks
