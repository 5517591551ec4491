"""Keeps the client's own troubles out of the app."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

log = logging.getLogger("cachewatch")


@contextmanager
def guarded(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The type alone: an error's text may quote a prompt.
        warn_once(f"Cachewatch could not {action}: {type(error).__name__}")


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    log.warning(message)
