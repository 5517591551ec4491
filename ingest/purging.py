"""Removes one source's calls over a span of time. Anyone may ask; whoever holds the project's lock carries it out."""

from dataclasses import dataclass

import polars as pl
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from ingest import blocks, database, filing, ledger
from ingest.models import Batch, Project, Purge
from ingest.spans import ALWAYS, Span


@dataclass(frozen=True)
class Target:
    """The calls to remove. A service or environment of None means any."""

    source: str
    service: str | None = None
    environment: str | None = None
    span: Span = ALWAYS

    @classmethod
    def of(cls, purge: Purge) -> "Target":
        return cls(purge.source, purge.service, purge.environment, Span(purge.start, purge.end))

    @property
    def is_sender(self) -> pl.Expr:
        labels = {"source": self.source, "service": self.service, "environment": self.environment}
        return pl.all_horizontal(pl.col(label) == value for label, value in labels.items() if value is not None)

    @property
    def matches(self) -> pl.Expr:
        return self.is_sender & pl.col("at").is_between(*self.span, closed="left")


def ask(project: Project, target: Target, asked_by: str) -> Purge:
    with database.writing():
        return project.purges.create(
            source=target.source,
            service=target.service,
            environment=target.environment,
            start=target.span.start,
            end=target.span.end,
            last_batch=project.batches.aggregate(last=Max("pk"))["last"] or 0,
            asked_by=asked_by,
        )


def file_around(project: Project, batches: list[Batch]) -> None:
    """File batches, stopping for each purge between those that came before it and those that came after.

    Purges are looked up after the batches were read, so none that was asked for before one of them is missed.
    """
    for purge in _waiting(project):
        earlier = [batch for batch in batches if batch.pk <= purge.last_batch]
        if earlier:
            filing.file(project, earlier)
        batches = batches[len(earlier) :]
        if project.batches.filter(kind=Batch.Kind.CALLS, pk__lte=purge.last_batch).exists():
            break
        _carry_out(project, purge)
    if batches:
        filing.file(project, batches)


def _waiting(project: Project) -> QuerySet[Purge]:
    return project.purges.filter(finished_at=None).order_by("pk")


def _carry_out(project: Project, purge: Purge) -> None:
    """Each block changes with its ids in one transaction, so after a crash this starts over and finds what is left."""
    target = Target.of(purge)
    record = project.purges.filter(pk=purge.pk)
    for span in blocks.spans(project, target.span):
        calls = blocks.read(project, span)
        doomed = calls.filter(target.matches)["id"]
        if doomed.is_empty():
            continue
        with database.writing():
            # A block that ends up empty stays, so that the analysis goes over it and empties its sheets.
            blocks.write(project, span, calls.filter(~target.matches))
            ledger.forget(project.pk, doomed)
            record.update(removed=F("removed") + len(doomed))
    with database.writing():
        record.update(finished_at=timezone.now())
