"""Changes to a project that its stored calls and figures must follow."""

import zlib

import polars as pl
from django.utils import timezone

from analysis import chores
from ingest import blocks, database, ledger
from ingest.models import Batch, Project, Step
from ingest.spans import ALWAYS

# Blame judges the last days again as calls arrive, and a weekly report needs its week.
SHORTEST_RETENTION = 14


def set_time_zone(project: Project, name: str) -> None:
    if name == project.time_zone:
        return
    with database.writing():
        project.time_zone = name
        project.save(update_fields=["time_zone"])
        chores.book(project, Step.DIGEST, [ALWAYS])


def set_retention(project: Project, days: int | None) -> None:
    """None keeps everything. The next pass of the jobs lets older calls go."""
    if days is not None and days < SHORTEST_RETENTION:
        raise ValueError(f"Raw calls are kept for at least {SHORTEST_RETENTION} days.")
    project.retention_days = days
    project.save(update_fields=["retention_days"])


def delete(project: Project) -> None:
    """The project is out of reach at once, and its name is free. A job removes its data."""
    with database.writing():
        project.keys.all().delete()
        project.deleted_at = timezone.now()
        # No living project's name or slug can look like this.
        project.name = project.slug = f"\N{DELETE}{project.pk}"
        project.save()


def erase(project: Project) -> None:
    """For the holder of a deleted project's locks. A block at a time, so that other projects' writes get through."""
    for span in blocks.spans(project, ALWAYS):
        ids = blocks.read(project, span)["id"]
        with database.writing():
            ledger.forget(project.pk, ids)
            project.blocks.filter(start=span.start).delete()
            project.sheets.filter(start__gte=span.start, start__lt=span.end).delete()
    while batch := project.batches.filter(kind=Batch.Kind.CALLS).first():
        ids = pl.read_ndjson(zlib.decompress(batch.lines), schema={"id": pl.String})["id"].drop_nulls()
        with database.writing():
            ledger.forget(project.pk, ids)
            batch.delete()
    with database.writing():
        project.delete()
