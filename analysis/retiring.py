"""Lets raw calls go once they are older than a project keeps them, leaving a summary for the figures."""

from datetime import timedelta

from django.utils import timezone

from analysis import chores, sheets
from analysis.core.summary import summarise
from ingest import blocks, database, frames, ledger
from ingest.models import Project, Step, TaskEnd
from ingest.records import HOUR
from ingest.spans import PERIOD, Span

# These tell single calls apart, and go with them.
_SINGLE_CALLS = ("calls", "twins", f"twins{sheets.MERGED}")
# These name conversations and tasks. Later blocks lean on them, so they go two periods later.
_LEANED_ON = ("remembered", "task_parts", "tasks")


def is_due(project: Project) -> bool:
    return bool(_expired(project))


def run(project: Project) -> None:
    """For the holder of all the project's locks."""
    expired = _expired(project)
    if not expired or project.chores.filter(start__lt=expired[-1].end).exists() or _is_behind(project):
        return
    for span in expired:
        _retire(project, span)
    _forget_names(project, project.retired_until - 2 * PERIOD)


def _expired(project: Project) -> list[Span]:
    # A request that passed the horizon's check may still be on its way in.
    limit = project.horizon - HOUR
    spans = blocks.spans(project, Span(project.retired_until, limit)) if project.retention_days else []
    return [span for span in spans if span.end <= limit]


def _is_behind(project: Project) -> bool:
    """A batch that has waited long may hold calls for the expired blocks."""
    return project.batches.filter(received_at__lt=timezone.now() - timedelta(seconds=30)).exists()


def _retire(project: Project, span: Span) -> None:
    judged = sheets.read(project, "calls", span)
    assert judged is not None, "a block with no chores has been digested"
    summary = sheets.pack(project, span, {"summary": summarise(judged)})
    ids = blocks.read(project, span)["id"]
    with database.writing():
        sheets.replace(project, span, summary)
        ledger.forget(project.pk, ids)
        # The block stays, empty, so that a change of prices or time zone still comes by.
        project.blocks.filter(start=span.start).update(size=0, calls=frames.pack(frames.SCHEMA.to_frame()))
        project.sheets.filter(name__in=_SINGLE_CALLS, start__lt=span.end, end__gt=span.start).delete()
        project.retired_until = span.end
        project.save(update_fields=["retired_until"])
        chores.book(project, Step.DIGEST, [span])


def _forget_names(project: Project, until: int) -> None:
    for entry in sheets.before(project, "tasks", Span(0, until)):
        source, document = database.given({"task": str}, sheets.load([entry])[0].select("task").rows())
        with database.writing():
            database.execute(
                f"DELETE FROM {TaskEnd._meta.db_table} WHERE project_id = %s AND task IN {source}",
                [project.pk, document],
            )
            project.sheets.filter(name__in=_LEANED_ON, start=entry.start).delete()
    with database.writing():
        project.task_links.filter(at__lt=until).delete()
