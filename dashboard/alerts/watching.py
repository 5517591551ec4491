"""Turns news into alerts, once the analysis behind it has settled."""

from datetime import datetime, timedelta

from dashboard import queries
from dashboard.alerts import news, sending
from dashboard.alerts.models import Watch
from ingest import database
from ingest.models import Project

# How long news must stay true: an import has gaps between its requests, and a busy project is never done.
_HOLD_WHEN_IDLE = timedelta(seconds=4)
_HOLD_WHEN_BUSY = timedelta(seconds=19)
# Work that has waited this long is a backlog. It is under the hold, so work that was pending when news broke counts.
_BACKLOG = timedelta(seconds=15)
# A longer gap between checks means that the server was down.
_DOWNTIME = timedelta(minutes=2)


def check(project: Project, now: datetime) -> None:
    with database.exclusive(f"alerts-{project.pk}", wait=False) as held:
        if held:
            _check(project, now)


def _check(project: Project, now: datetime) -> None:
    destinations = list(project.destinations.all())
    watch = Watch.objects.filter(project=project).first() or Watch(project=project, listening_since=now)
    if any(destination.silent_minutes for destination in destinations):
        _listen(project, watch, now)
    # Asked first: what is read after "not pending" is complete.
    hold = _hold(project, now)
    found = [(each, item) for each in destinations for item in news.for_destination(each, watch, now)]
    earlier, watch.noticed = watch.noticed, {}
    with database.writing():
        for destination, item in found:
            key = f"{destination.pk} {item.event} {item.subject}"
            watch.noticed[key] = earlier.get(key, now.timestamp())
            if hold and now.timestamp() - watch.noticed[key] >= hold.total_seconds():
                sending.book(destination, item, now)
        watch.save()


def _hold(project: Project, now: datetime) -> timedelta | None:
    """None while a backlog, such as a big import or a rebuild, leaves the figures half done."""
    if not queries.is_pending(project):
        return _HOLD_WHEN_IDLE
    long_ago = now - _BACKLOG
    if (
        project.batches.filter(received_at__lt=long_ago).exists()
        or project.chores.filter(created_at__lt=long_ago).exists()
    ):
        return None
    return _HOLD_WHEN_BUSY


def _listen(project: Project, watch: Watch, now: datetime) -> None:
    if watch.listened_at is None or now - watch.listened_at > _DOWNTIME:
        watch.listening_since = now
    watch.listened_at = now
    extent = queries.extent(project)
    latest = extent[1] if extent else None
    # Counted from when it was seen, so that a sender who posts late, in batches, is not taken for silent.
    if latest and latest > now - news.RECENT and (watch.last_call_at is None or latest > watch.last_call_at):
        watch.heard_at = now
    watch.last_call_at = latest
