"""One try at one delivery: claim it, send it, record what came of it."""

import logging
from datetime import datetime, timedelta
from functools import partial

from django.utils.crypto import salted_hmac

from dashboard import mail, queries
from dashboard.deliveries import Status
from dashboard.reports import letters, recipients
from dashboard.reports.models import Delivery, Recipient, Report
from ingest import database

ANALYSIS_WAIT = timedelta(minutes=15)
log = logging.getLogger(__name__)


def attempt(delivery: Delivery, now: datetime) -> None:
    report = delivery.report
    if delivery.recipient.status != Recipient.Status.ACTIVE:
        delivery.advance(Status.CANCELLED)
    elif now >= report.period.shifted(1).due_at:
        delivery.advance(Status.FAILED, cause=f"The next report took its place. {delivery.cause}".strip())
    elif _is_ready(report, now):
        delivery.attempt(partial(_send, delivery, now), now)


def _is_ready(report: Report, now: datetime) -> bool:
    return bool(report.subject) or now >= report.created_at + ANALYSIS_WAIT or not queries.is_pending(report.project)


def _send(delivery: Delivery, now: datetime) -> None:
    recipient = delivery.recipient
    try:
        letter = _letter(delivery.report, now)
    except Exception:
        # One project's trouble must not hold up the others' reports.
        log.exception("Report %s failed", delivery.report_id)
        raise mail.TemporaryFailure("The report could not be written. The server's log says why.") from None
    try:
        letter.send(recipient.address, recipients.unsubscribe_url(recipient), _message_id(delivery))
    except mail.Bounce:
        recipients.move(recipient, Recipient.Status.BOUNCED, [Recipient.Status.ACTIVE])
        raise


def _letter(report: Report, now: datetime) -> letters.Letter:
    if not report.subject:
        letter = letters.write(report.project, report.period, now)
        with database.writing():
            Report.objects.filter(pk=report.pk, subject="").update(**letter._asdict())
        report.refresh_from_db()
    return letters.Letter(report.subject, report.text, report.html)


def _message_id(delivery: Delivery) -> str:
    """The same for every try, so that a mailbox can drop a second copy."""
    copy = f"{delivery.report.project_id} {delivery.report.week} {delivery.recipient.address}"
    return f"<{salted_hmac('dashboard.reports.message', copy).hexdigest()[:32]}@{mail.domain()}>"
