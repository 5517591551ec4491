import logging
from typing import Any

from celery import beat
from kombu.exceptions import OperationalError

LONGEST_QUEUE = 1000

logger = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    """Skips a tick while the broker is away or the queue is full. Redis keeps an expired message until it is taken."""

    _is_cut_off = False

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        try:
            queue = self.connection.default_channel.queue_declare(self.app.conf.task_default_queue)
        except (OperationalError, *self.connection.connection_errors, *self.connection.channel_errors) as error:
            if not self._is_cut_off:
                logger.warning("Cannot reach the broker, and will keep trying: %s", error)
            self._is_cut_off = True
            return
        self._is_cut_off = False
        if queue.message_count < LONGEST_QUEUE:
            super().apply_entry(entry, producer)
