"""Takes a project's pending work through every step, under the project's lock."""

from collections.abc import Callable
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum

from analysis import blaming, chores, digesting, projects, retiring, tasking
from analysis.chores import Progress
from ingest import database, filing, purging
from ingest.models import Batch, Chore, Project, Purge, Step
from ingest.spans import ALWAYS, Span


def with_pending_work() -> QuerySet[Project]:
    return Project.with_deleted.filter(
        Q(deleted_at__isnull=False)
        | Exists(Batch.objects.filter(project=OuterRef("pk")))
        | Exists(Chore.objects.filter(project=OuterRef("pk")))
        | Exists(Purge.objects.filter(project=OuterRef("pk"), finished_at=None))
    )


def catch_up(project: Project, on_progress: Progress | None = None, *, wait: bool = True) -> None:
    """Do the work that is pending now. Without `wait`, leave it to whoever is at it already."""
    report = on_progress or (lambda step, done, total: None)
    with database.exclusive(f"project-{project.pk}", wait=wait) as held:
        if not held:
            return
        project.refresh_from_db()
        if project.deleted_at:
            projects.erase(project)
            return
        _file(project, partial(report, "Filing calls"))
        digesting.run(project, partial(report, "Judging calls"))
        tasking.run(project, partial(report, "Adding up tasks"))
        blaming.run(project, partial(report, "Checking deploys"))
        retiring.run(project)


def rebuild(project: Project) -> None:
    """Book everything to be worked out again from the raw calls. The old figures stay up meanwhile."""
    with database.writing():
        chores.book(project, Step.DIGEST, [ALWAYS])
        project.blame_days.update(checksum=0)
        chores.book(project, Step.BLAME, (Span(*row) for row in project.blocks.values_list("start", "end")))


def _file(project: Project, report: Callable[[int, int], None]) -> None:
    total = project.batches.filter(kind=Batch.Kind.CALLS).aggregate(calls=Sum("size"))["calls"] or 0
    done = 0
    for batches in filing.rounds(project):
        purging.file_around(project, batches)
        done += sum(batch.size for batch in batches)
        report(done, max(done, total))
    purging.file_around(project, [])
    for batch in project.batches.exclude(kind=Batch.Kind.CALLS):
        with database.writing():
            (digesting.note_deploys if batch.kind == Batch.Kind.DEPLOYS else tasking.note_ends)(project, batch)
            batch.delete()
