from celery import shared_task

from analysis import pipeline, price_updates
from analysis.pacing import Pacer
from ingest.models import Project

# The next sweep queues the same again, so an old message has nothing to add.
_EXPIRES = 10


@shared_task
def sweep() -> None:
    for project in pipeline.with_pending_work():
        if project.deleted_at:
            tidy.apply_async([project.pk], expires=_EXPIRES)
        else:
            _queue(project, pipeline.stages_due(project))


@shared_task
def advance(project_id: int, stage: str) -> None:
    project = Project.objects.filter(pk=project_id).first()
    if project and pipeline.advance(project, stage, Pacer(stage)):
        _queue(project, pipeline.stages_due(project, after=stage))


@shared_task
def retire() -> None:
    for project_id in Project.objects.exclude(retention_days=None).values_list("pk", flat=True):
        tidy.apply_async([project_id], expires=300)


@shared_task
def tidy(project_id: int) -> None:
    if project := Project.with_deleted.filter(pk=project_id).first():
        pipeline.tidy(project)


@shared_task
def update_prices() -> None:
    price_updates.update_if_due()


def _queue(project: Project, stages: list[str]) -> None:
    for stage in stages:
        advance.apply_async([project.pk, stage], expires=_EXPIRES)
