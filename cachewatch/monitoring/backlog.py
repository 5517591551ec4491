"""What waits for each stage of a project."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, Min, QuerySet, Sum
from django.utils import timezone

from analysis.pipeline import FILE
from ingest.models import Project


def lag(project: Project, stage: str) -> timedelta:
    """How long the oldest piece of work has waited."""
    booked = "received_at" if stage == FILE else "created_at"
    oldest = _waiting(project, stage).order_by("pk").values_list(booked, flat=True).first()
    return max(timezone.now() - oldest, timedelta()) if oldest else timedelta()


def newest(project: Project, stage: str) -> int | None:
    """The id of the last piece of work, if any waits."""
    last: int | None = _waiting(project, stage).aggregate(last=Max("pk"))["last"]
    return last


def state(project: Project, stage: str, up_to: int) -> str:
    """Changes whenever some of the work up to that id is done."""
    work = _waiting(project, stage).filter(pk__lte=up_to)
    return str(list(work.aggregate(Count("pk"), Min("pk" if stage == FILE else "start")).values()))


def housekeeping(project: Project) -> str:
    """Changes as purges and retention advance. Both hold up the stages."""
    return f"{project.retired_until} {project.purges.aggregate(calls=Sum('removed'))['calls']}"


def _waiting(project: Project, stage: str) -> QuerySet[Any]:
    return project.batches.all() if stage == FILE else project.chores.filter(step=stage)
