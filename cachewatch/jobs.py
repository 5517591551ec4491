"""A Celery worker and beat, as threads of the server's process."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import beat
from celery.worker import state

from cachewatch.celery import app

# A busy project's four stages must leave threads for the ticks.
WORKER_THREADS = 8
GRACE_SECONDS = 5


@contextmanager
def running() -> Iterator[None]:
    # Django's checks belong to development, and would slow every start.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=WORKER_THREADS,
        use_eventloop=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    scheduler = beat.EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler)
    threading.Thread(target=worker.start, name="Worker", daemon=True).start()
    scheduler.start()
    try:
        yield
    finally:
        scheduler.service.stop()
        _wind_down()


def _wind_down() -> None:
    """Take no more jobs, and give those under way a moment. One that is cut short is run again at the next start."""
    state.should_stop = 0
    deadline = time.monotonic() + GRACE_SECONDS
    while state.active_requests and time.monotonic() < deadline:
        time.sleep(0.05)
