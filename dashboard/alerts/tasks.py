from celery import shared_task
from django.utils import timezone

from dashboard.alerts import sending, watching
from ingest.models import Project

# The next tick queues each again, so an old message has nothing to add.
_EXPIRES = 30


@shared_task
def tick() -> None:
    for project_id in Project.objects.filter(destinations__isnull=False).values_list("pk", flat=True).distinct():
        check.apply_async([project_id], expires=_EXPIRES)


@shared_task
def check(project_id: int) -> None:
    if project := Project.objects.filter(pk=project_id).first():
        watching.check(project, timezone.now())
        for destination_id in sending.due(project, timezone.now()):
            deliver.apply_async([destination_id], expires=_EXPIRES)


@shared_task
def deliver(destination_id: int) -> None:
    sending.deliver(destination_id, timezone.now())
