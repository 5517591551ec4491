"""What a destination has not been told and should be, as things stand."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.models import Finding
from dashboard.alerts import messages
from dashboard.alerts.models import Destination, Event, Watch
from dashboard.queries import Query
from dashboard.selection import midnight

# A fault or a call from longer ago is history.
RECENT = timedelta(hours=6)


class News(NamedTuple):
    event: Event
    subject: str
    message: messages.Message


def for_destination(destination: Destination, watch: Watch, now: datetime) -> Iterator[News]:
    if destination.findings:
        yield from _openings(destination, now)
        yield from _endings(destination, now)
    if destination.weekly_budget_usd is not None:
        yield from _overspending(destination, float(destination.weekly_budget_usd), now)
    if destination.silent_minutes is not None:
        yield from _silences(destination, timedelta(minutes=destination.silent_minutes), watch, now)


def _openings(destination: Destination, now: datetime) -> Iterator[News]:
    project = destination.project
    running = (
        project.findings.filter(status=Finding.Status.OPEN, expected_at=None, last_seen_at__gte=now - RECENT)
        .exclude(key__in=destination.alerts.filter(event=Event.OPENED).values("subject"))
        # An unknown cost is not a small one, so it stays in.
        .exclude(extra_cost_per_day_usd__lt=float(destination.minimum_per_day_usd or 0))
    )
    if running.exists():
        matching = Query(project, now - RECENT, None, destination.filters).finding_rows()
        for finding in matching.filter(pk__in=running).defer("evidence"):
            yield News(Event.OPENED, finding.key, messages.about_finding(project, finding, now))


def _endings(destination: Destination, now: datetime) -> Iterator[News]:
    unanswered = destination.told(Event.OPENED, unless=[Event.ENDED, Event.WITHDRAWN]).values("subject")
    findings = destination.project.findings.filter(key__in=unanswered, expected_at=None)
    for finding in findings.exclude(status=Finding.Status.OPEN).defer("evidence"):
        event = Event.ENDED if finding.status == Finding.Status.ENDED else Event.WITHDRAWN
        yield News(event, finding.key, messages.about_finding(destination.project, finding, now))


def _overspending(destination: Destination, budget: float, now: datetime) -> Iterator[News]:
    zone = destination.project.zone
    today = now.astimezone(zone).date()
    monday = today - timedelta(days=today.weekday())
    if destination.alerts.filter(event=Event.BUDGET, subject=str(monday)).exists():
        return
    start, end = midnight(monday, zone), midnight(monday + timedelta(weeks=1), zone)
    week = Query(destination.project, start, end, destination.filters)
    totals = week.totals()
    if (spent := totals["cost_usd"]) is not None and spent >= budget:
        message = messages.over_budget(week, budget, spent, totals["unpriced_calls"], totals["upper_bound_usd"])
        yield News(Event.BUDGET, str(monday), message)


def _silences(destination: Destination, patience: timedelta, watch: Watch, now: datetime) -> Iterator[News]:
    if watch.heard_at is None or watch.last_call_at is None:
        return
    project, last_call = destination.project, watch.last_call_at
    # A silence is named by when a call was last heard.
    current = f"{watch.heard_at.timestamp():.3f}"
    for alert in destination.told(Event.SILENT, unless=[Event.RESUMED]).exclude(subject=current):
        yield News(Event.RESUMED, alert.subject, messages.about_silence(project, last_call, is_over=True))
    if (
        now - max(watch.heard_at, last_call, watch.listening_since) >= patience
        and watch.heard_at >= destination.created_at - RECENT
        and not destination.alerts.filter(event=Event.SILENT, subject=current).exists()
        and not project.batches.exists()
        and not project.chores.exists()
    ):
        yield News(Event.SILENT, current, messages.about_silence(project, last_call, is_over=False))
