"""The books of pending work."""

from collections.abc import Callable, Iterable, Iterator

from django.db.models import Max, Min

from ingest import blocks, database
from ingest.courtesy import give_way
from ingest.models import Chore, Project
from ingest.spans import Span

# Called with a step's name, the work done and the work expected.
Progress = Callable[[str, int, int], None]


def book(project: Project, step: str, spans: Iterable[Span]) -> None:
    Chore.objects.bulk_create(Chore(project=project, step=step, start=start, end=end) for start, end in set(spans))


def blocks_due(project: Project, step: str, report: Callable[[int, int], None]) -> Iterator[Span]:
    """The blocks that a step has to go over, oldest first. One is struck off when the next is asked for."""
    chores = project.chores.filter(step=step).order_by("start")
    reach = chores.aggregate(first=Min("start"), last=Max("end"))
    total = 0 if reach["first"] is None else blocks.overlapping(project, Span(reach["first"], reach["last"])).count()
    done = 0
    while chore := chores.first():
        found = blocks.overlapping(project, Span(chore.start, chore.end)).values_list("start", "end").first()
        if found is None:
            with database.writing():
                chore.delete()
            continue
        span = Span(*found)
        # By id: a chore booked during the work, as by a change of prices, still stands after it.
        covered = project.chores.filter(
            pk__in=list(chores.filter(start__lt=span.end).values_list("pk", flat=True)[:10_000])
        )
        give_way()
        yield span
        with database.writing():
            covered.filter(end__lte=span.end).delete()
            covered.update(start=span.end)
        done += 1
        report(done, max(done, total))
