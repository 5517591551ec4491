"""Makes jobs give way to senders. They share an interpreter or a database, and figures can wait."""

import time
from datetime import timedelta

from django.db.models import Sum
from django.utils import timezone

from ingest.models import Batch, Step

_WINDOW = timedelta(seconds=2)
# Calls a second past which a stage rests, and its rest for each second of work. Blame can be a little late.
_USUAL = (10_000, 3)
_BLAME = (1_000, 1)
_LONGEST_REST = 10
_SLICE = 0.1


class Pacer:
    """Called after each piece of a stage's work."""

    def __init__(self, stage: str) -> None:
        rate, self._rest = _BLAME if stage == Step.BLAME else _USUAL
        self._limit = rate * _WINDOW.total_seconds()
        self._since = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        worked = time.monotonic() - self._since
        if worked < _SLICE:
            return
        until = time.monotonic() + min(worked * self._rest, _LONGEST_REST)
        while (left := until - time.monotonic()) > 0 and self._is_pressed():
            time.sleep(min(left, 0.5))
        self._since = time.monotonic()

    def _is_pressed(self) -> bool:
        lately = Batch.objects.filter(received_at__gt=timezone.now() - _WINDOW)
        return (lately.aggregate(calls=Sum("size"))["calls"] or 0) > self._limit
