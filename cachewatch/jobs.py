"""A Celery worker and beat, each as a thread of the process that runs it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.beat import EmbeddedService
from celery.worker import state

from cachewatch.celery import app

# A busy project's four stages must leave threads for the ticks.
WORKER_THREADS = 8
GRACE_SECONDS = 5


@contextmanager
def worker(threads: int = WORKER_THREADS) -> Iterator[threading.Thread]:
    # Django's checks belong to development, and would slow every start.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    controller = app.WorkController(
        pool_cls="threads",
        concurrency=threads,
        use_eventloop=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    thread = threading.Thread(target=controller.start, name="Worker", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        _wind_down()


@contextmanager
def beat() -> Iterator[threading.Thread]:
    thread = EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler)
    thread.start()
    try:
        yield thread
    finally:
        thread.service.stop()


def _wind_down() -> None:
    """Take no more jobs, and give those under way a moment. One that is cut short is run again at the next sweep."""
    state.should_stop = 0
    deadline = time.monotonic() + GRACE_SECONDS
    while state.active_requests and time.monotonic() < deadline:
        time.sleep(0.05)
