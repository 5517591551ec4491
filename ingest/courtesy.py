"""Lets a page go ahead of the jobs in its process, which share its interpreter lock and Polars' threads."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Together these leave jobs a seventh of the time or more, however many pages are asked for.
LONGEST_WAIT = 0.3
SHORTEST_TURN = 0.05

_pages: dict[threading.Event, float] = {}  # by the event that ends each: until when it is waited for
_resumed = ContextVar("resumed", default=-math.inf)


@contextmanager
def going_first() -> Iterator[None]:
    done = threading.Event()
    _pages[done] = time.monotonic() + LONGEST_WAIT
    try:
        yield
    finally:
        del _pages[done]
        done.set()


def give_way() -> None:
    """For a job, between steps and outside transactions: wait for the pages that are being built now."""
    if _pages and time.monotonic() - _resumed.get() >= SHORTEST_TURN:
        for done, deadline in _pages.copy().items():
            done.wait(deadline - time.monotonic())
        _resumed.set(time.monotonic())
