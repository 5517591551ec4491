from celery import shared_task

from analysis import pipeline, price_updates
from ingest.models import Project


@shared_task
def sweep() -> None:
    for project_id in pipeline.with_pending_work().values_list("pk", flat=True):
        # The next sweep queues it again, so an old message has nothing to add.
        analyse.apply_async([project_id], expires=30)


@shared_task
def retire() -> None:
    """A project's calls grow old even while it sends none."""
    for project_id in Project.objects.exclude(retention_days=None).values_list("pk", flat=True):
        analyse.apply_async([project_id], expires=300)


@shared_task
def analyse(project_id: int) -> None:
    if project := Project.with_deleted.filter(pk=project_id).first():
        pipeline.catch_up(project, wait=False)


@shared_task
def update_prices() -> None:
    price_updates.update_if_due()
