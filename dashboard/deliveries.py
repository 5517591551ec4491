"""A message that is owed to someone: claimed by one worker at a time, and tried again until it is settled."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.db import models

from dashboard import mail
from ingest import database

CLAIM = timedelta(minutes=10)  # longer than all of a try's timeouts together
FIRST_RETRY = timedelta(seconds=15)
SLOWEST_RETRY = timedelta(minutes=30)
# A try that was cut short may have arrived. One more copy is better than none, and than many.
MOST_DOUBTS = 2
_CUT_SHORT = "Cachewatch stopped before the answer was recorded."


class Status(models.TextChoices):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    UNCONFIRMED = "unconfirmed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Deliverable(models.Model):
    status = models.CharField(max_length=12, choices=Status, default=Status.WAITING)
    due_at = models.DateTimeField(null=True, db_index=True)  # the next try, or a claim's end; null once settled
    attempts = models.IntegerField(default=0)
    doubts = models.IntegerField(default=0)  # attempts that may have arrived
    cause = models.TextField(default="")
    sent_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def attempt(self, send: Callable[[], None], now: datetime) -> None:
        if self.status == Status.SENDING:
            self.doubts, self.cause = self.doubts + 1, _CUT_SHORT
        if self.doubts >= MOST_DOUBTS:
            self.advance(Status.UNCONFIRMED)
        elif self.advance(Status.SENDING, now + CLAIM, attempts=self.attempts + 1):
            try:
                send()
            except mail.PermanentFailure as failure:
                self.advance(Status.FAILED, cause=str(failure))
            except mail.TemporaryFailure as failure:
                pause = min(FIRST_RETRY * 2 ** min(self.attempts - 1, 20), SLOWEST_RETRY)
                doubts = self.doubts + isinstance(failure, mail.Unconfirmed)
                self.advance(Status.WAITING, now + pause, cause=str(failure), doubts=doubts)
            else:
                self.advance(Status.SENT, cause="", sent_at=now)

    def advance(self, status: Status, due_at: datetime | None = None, **changes: Any) -> bool:
        """Change the row, unless another worker has since we read it."""
        unchanged = type(self)._default_manager.filter(pk=self.pk, status=self.status, attempts=self.attempts)
        changes = {"status": status, "due_at": due_at, "doubts": self.doubts, "cause": self.cause} | changes
        with database.writing():
            is_ours = bool(unchanged.update(**changes))
        vars(self).update(changes)
        return is_ours
