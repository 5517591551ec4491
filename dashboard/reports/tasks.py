from celery import shared_task
from django.utils import timezone

from dashboard.reports import schedule
from ingest import database


@shared_task
def tick() -> None:
    # One at a time, so that a slow mail server ties up one thread and leaves the rest to the analysis.
    with database.exclusive("reports", wait=False) as held:
        if held:
            schedule.tick(timezone.now)
