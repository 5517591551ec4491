"""Gathers what the Reports page shows."""

from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import QueryDict

from dashboard import mail, queries
from dashboard.deliveries import Status
from dashboard.reports import periods
from dashboard.reports.models import Delivery, Recipient
from dashboard.reports.periods import Period
from dashboard.selection import BadParameter
from ingest.models import Project

_WEEKS_LISTED = 10


def build(project: Project, now: datetime, page: str | None) -> dict[str, Any]:
    latest = Delivery.objects.filter(recipient=OuterRef("pk")).order_by("-report__week").values("pk")[:1]
    listed = project.recipients.exclude(status=Recipient.Status.REMOVED).annotate(latest=Subquery(latest))
    listed = listed.order_by("address")
    deliveries = Delivery.objects.in_bulk([each.latest for each in listed])
    past = project.reports.defer("text", "html").annotate(
        copies=Count("deliveries", filter=~Q(deliveries__status=Status.CANCELLED)),
        sent=Count("deliveries", filter=Q(deliveries__status=Status.SENT)),
    )
    return {
        "can_send": mail.is_configured(),
        "links_are_local": urlsplit(settings.BASE_URL).hostname in ("localhost", "127.0.0.1", "::1"),
        "base_url": settings.BASE_URL,
        "next_at": periods.last_due(now, project.zone).shifted(1).due_at,
        "recipients": [(each, deliveries.get(each.latest)) for each in listed],
        "past": Paginator(past.order_by("-week"), _WEEKS_LISTED).get_page(page),
    }


def previewed(project: Project, parameters: QueryDict, now: datetime) -> Period:
    """By default the last week, or the nearest one with calls if they all lie to one side of it."""
    for name in ("week", "month"):
        if parameters.get(name):
            return period_in(parameters, name, project)
    week = periods.last_week(now, project.zone)
    first, last = queries.extent(project) or (week.start, week.start)
    return periods.containing(min(max(week.start, first), last), "week", project.zone)


def period_in(parameters: QueryDict, name: str, project: Project) -> Period:
    try:
        return periods.parse(parameters.get(name, ""), "month" if name == "month" else "week", project.zone)
    except ValueError as error:
        raise BadParameter(name, str(error)) from None


def around(period: Period, now: datetime) -> dict[str, Any]:
    middle = min(period.start + (period.end - period.start) / 2, now)
    return {
        "period": period,
        "earlier": period.shifted(-1),
        "later": period.shifted(1) if period.end <= now else None,
        "units": [periods.containing(middle, "week", period.zone), periods.containing(middle, "month", period.zone)],
    }
