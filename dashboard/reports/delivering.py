"""One try at one delivery: claim it, send it, record what came of it."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.utils.crypto import salted_hmac

from dashboard import mail, queries
from dashboard.reports import letters, recipients
from dashboard.reports.models import Delivery, Recipient, Report
from ingest import database

ANALYSIS_WAIT = timedelta(minutes=15)
CLAIM = timedelta(minutes=10)  # longer than all of SMTP's timeouts together
FIRST_RETRY = timedelta(seconds=15)
SLOWEST_RETRY = timedelta(minutes=30)
# SMTP cannot say whether an unconfirmed message arrived. One more copy is better than none, and than many.
MOST_DOUBTS = 2
_CUT_SHORT = "Cachewatch stopped before the mail server's answer was recorded."
Status = Delivery.Status
log = logging.getLogger(__name__)


def attempt(delivery: Delivery, now: datetime) -> None:
    report = delivery.report
    if delivery.status == Status.SENDING:
        delivery.doubts, delivery.cause = delivery.doubts + 1, _CUT_SHORT
    if delivery.recipient.status != Recipient.Status.ACTIVE:
        _advance(delivery, Status.CANCELLED)
    elif delivery.doubts >= MOST_DOUBTS:
        _advance(delivery, Status.UNCONFIRMED)
    elif now >= report.period.shifted(1).due_at:
        _advance(delivery, Status.FAILED, cause=f"The next report took its place. {delivery.cause}".strip())
    elif _is_ready(report, now) and _advance(delivery, Status.SENDING, now + CLAIM, attempts=delivery.attempts + 1):
        _send(delivery, now)


def _is_ready(report: Report, now: datetime) -> bool:
    return bool(report.subject) or now >= report.created_at + ANALYSIS_WAIT or not queries.is_pending(report.project)


def _send(delivery: Delivery, now: datetime) -> None:
    recipient = delivery.recipient
    retry_at = now + min(FIRST_RETRY * 2 ** min(delivery.attempts - 1, 20), SLOWEST_RETRY)
    try:
        letter = _letter(delivery.report, now)
        letter.send(recipient.address, recipients.unsubscribe_url(recipient), _message_id(delivery))
    except mail.PermanentFailure as failure:
        if isinstance(failure, mail.Bounce):
            recipients.move(recipient, Recipient.Status.BOUNCED, [Recipient.Status.ACTIVE])
        _advance(delivery, Status.FAILED, cause=str(failure))
    except mail.TemporaryFailure as failure:
        doubts = delivery.doubts + isinstance(failure, mail.Unconfirmed)
        _advance(delivery, Status.WAITING, retry_at, cause=str(failure), doubts=doubts)
    except Exception:
        # One project's trouble must not hold up the others' reports.
        log.exception("Report %s failed", delivery.report_id)
        _advance(
            delivery, Status.WAITING, retry_at, cause="The report could not be written. The server's log says why."
        )
    else:
        _advance(delivery, Status.SENT, cause="", sent_at=now)


def _advance(delivery: Delivery, status: Status, due_at: datetime | None = None, **changes: Any) -> bool:
    """Change the row, unless another worker has since we read it."""
    unchanged = Delivery.objects.filter(pk=delivery.pk, status=delivery.status, attempts=delivery.attempts)
    changes = {"status": status, "due_at": due_at, "doubts": delivery.doubts, "cause": delivery.cause} | changes
    with database.writing():
        is_ours = bool(unchanged.update(**changes))
    vars(delivery).update(changes)
    return is_ours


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
