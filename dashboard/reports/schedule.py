"""Answers "what is due?". All state is in rows, so a tick can be lost, repeated or cut short."""

from collections.abc import Callable
from datetime import datetime

from django.db.models import Max

from dashboard import mail
from dashboard.reports import delivering, periods, recipients
from dashboard.reports.models import Delivery, Recipient
from ingest import database


def tick(clock: Callable[[], datetime]) -> None:
    recipients.follow_owners(clock())
    if not mail.is_configured():
        return
    book(clock())
    due = Delivery.objects.filter(due_at__lte=clock(), report__project__deleted_at=None).order_by("due_at", "pk")
    for pk in list(due.values_list("pk", flat=True)):
        if delivery := due.select_related("recipient", "report__project").filter(pk=pk).first():
            delivering.attempt(delivery, clock())


def book(now: datetime) -> None:
    """A delivery of the latest week for each recipient who lacks one and was listed before the week ended."""
    active = Recipient.objects.filter(status=Recipient.Status.ACTIVE, project__deleted_at=None)
    for recipient in active.select_related("project").annotate(latest=Max("deliveries__report__week")):
        week = periods.last_due(now, recipient.project.zone)
        if recipient.since < week.end and (recipient.latest or "") < week.key:
            with database.writing():
                report, _ = recipient.project.reports.get_or_create(week=week.key, defaults={"created_at": now})
                report.deliveries.get_or_create(recipient=recipient, defaults={"due_at": now})
