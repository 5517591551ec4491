"""Takes booked alerts to their destinations."""

from datetime import datetime, timedelta
from functools import partial

import msgspec
from django.template.loader import render_to_string

from dashboard import mail
from dashboard.alerts import chat, messages, webhook
from dashboard.alerts.messages import Message
from dashboard.alerts.models import Alert, Destination, Event
from dashboard.alerts.news import News
from dashboard.deliveries import Status
from ingest import database
from ingest.models import Project

GIVE_UP_AFTER = timedelta(days=1)


def book(destination: Destination, news: News, now: datetime) -> None:
    fields = {"message": msgspec.to_builtins(news.message), "created_at": now, "due_at": now}
    destination.alerts.get_or_create(event=news.event, subject=news.subject, defaults=fields)


def due(project: Project, now: datetime) -> list[int]:
    """The ids of the destinations that are owed a try."""
    return list(project.destinations.filter(alerts__due_at__lte=now).values_list("pk", flat=True).distinct())


def deliver(destination_id: int, now: datetime) -> None:
    # One worker at a time keeps alerts in order, and a slow destination to one thread.
    with database.exclusive(f"destination-{destination_id}", wait=False) as held:
        if not held:
            return
        owed = Alert.objects.filter(destination=destination_id, due_at__lte=now)
        for alert in owed.select_related("destination__project").order_by("pk"):
            if now - alert.created_at > GIVE_UP_AFTER:
                alert.advance(Status.FAILED, cause=f"{alert.cause} Given up after a day.".strip())
                continue
            alert.attempt(partial(_send, alert), now)
            if alert.status == Status.WAITING:
                return


def send_test(destination: Destination, now: datetime) -> str:
    """Return why it failed, if it did. A test leaves no record."""
    message = msgspec.to_builtins(messages.trial(destination))
    try:
        _send(Alert(destination=destination, event=Event.TEST, message=message, created_at=now))
    except mail.Failure as failure:
        return str(failure)
    return ""


def _send(alert: Alert) -> None:
    destination, message = alert.destination, Message(**alert.message)
    if destination.kind == Destination.Kind.EMAIL:
        _mail(alert, message)
    elif destination.kind == Destination.Kind.CHAT:
        chat.send(destination.address, alert.event, message)
    else:
        document = {
            "id": alert.delivery_id,
            "event": alert.event,
            "created_at": alert.created_at,
            "project": destination.project.slug,
            "title": messages.inert(message.title),
            "text": message.chat_text,
            "url": message.url,
        }
        webhook.send(destination.address, destination.secret, str(alert.delivery_id), document | message.data)


def _mail(alert: Alert, message: Message) -> None:
    footer = f"An owner of {messages.one_line(alert.destination.project.name)} can stop these under Settings, Alerts."
    text = "\n\n".join([message.title, *message.lines, message.url, footer]) + "\n"
    html = render_to_string("alerts/email.html", {"alert": alert, "message": message, "footer": footer})
    # The same for every try, so that a mailbox can drop a second copy.
    headers = {"Message-ID": f"<{alert.delivery_id}@{mail.domain()}>"}
    mail.send(alert.destination.address, message.title, text, html, headers)
