"""Takes a project's pending work through its stages, each under a lock of its own."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from functools import partial

from django.db.models import Exists, Min, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from analysis import blaming, chores, digesting, projects, retiring, sheets, tasking
from analysis.chores import Progress
from ingest import database, filing, purging
from ingest.models import Batch, Chore, Project, Purge, Step
from ingest.spans import ALWAYS, Span

FILE = "file"
_BACKLOG = timedelta(seconds=10)


def with_pending_work() -> QuerySet[Project]:
    return Project.with_deleted.filter(
        Q(deleted_at__isnull=False)
        | Exists(Batch.objects.filter(project=OuterRef("pk")))
        | Exists(Chore.objects.filter(project=OuterRef("pk")))
        | Exists(Purge.objects.filter(project=OuterRef("pk"), finished_at=None))
    )


def catch_up(project: Project, on_progress: Progress | None = None) -> None:
    """Take all the work that is pending now through every stage, with no job beside it."""
    with _alone(project):
        for title, work in STAGES.values():
            work(project, partial(on_progress or _unreported, title))


def advance(project: Project, stage: str, report: Callable[[int, int], None]) -> bool:
    """Do one stage's pending work, unless another worker is at it. A project's stages can run side by side."""
    with _lock(project, stage, wait=False) as held, sheets.as_job():
        if not held or not (current := Project.objects.filter(pk=project.pk).first()):
            return False
        STAGES[stage][1](current, report)
        return True


def tidy(project: Project) -> None:
    """Remove what has outlived the project's retention, or all that a deleted project had."""
    with _lock(project, "tidy", wait=False) as held:
        if held and (project.deleted_at or retiring.is_due(project)):
            with _alone(project):
                (projects.erase if project.deleted_at else retiring.run)(project)


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    with ExitStack() as locks, sheets.as_job():
        for stage in STAGES:
            locks.enter_context(_lock(project, stage, wait=True))
        project.refresh_from_db()
        yield


def stages_due(project: Project, after: str | None = None) -> list[str]:
    waiting = dict(project.chores.values_list("step").annotate(Min("created_at")))
    has_input = project.batches.exists() or project.purges.filter(finished_at=None).exists()
    # Half-digested evidence could raise a finding only for the rest to withdraw it.
    if timezone.now() - waiting.get(Step.DIGEST, timezone.now()) > _BACKLOG:
        waiting.pop(Step.BLAME, None)
    stages = list(STAGES)[list(STAGES).index(after) + 1 if after else 0 :]
    return [stage for stage in stages if stage in waiting or (stage == FILE and has_input)]


def _lock(project: Project, stage: str, *, wait: bool) -> AbstractContextManager[bool]:
    return database.exclusive(f"project-{project.pk}-{stage}", wait=wait)


def _unreported(title: str, done: int, total: int) -> None:
    pass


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


STAGES: dict[str, tuple[str, Callable[[Project, Callable[[int, int], None]], None]]] = {
    FILE: ("Filing calls", _file),
    Step.DIGEST.value: ("Judging calls", digesting.run),
    Step.TASKS.value: ("Adding up tasks", tasking.run),
    Step.BLAME.value: ("Checking deploys", blaming.run),
}
