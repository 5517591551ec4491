"""Holds records, and sends them in batches from a thread of its own."""

from __future__ import annotations

import atexit
import json
import os
import random
import sys
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from cachewatch_client import settings
from cachewatch_client.fingerprint import fingerprint
from cachewatch_client.posting import post
from cachewatch_client.safety import guarded, log

MAX_RECORDS = 10_000
MAX_BODY_BYTES = 32 * 2**20
_BATCH = 1000
_TICK_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60
_LOG_EVERY_SECONDS = 60
_FLUSH_PAUSES = (0, 0.2, 0.8)


class Outbox:
    def __init__(self) -> None:
        # Both are re-entrant, as the garbage collector can finish an abandoned stream in the middle of anything.
        self._lock = threading.RLock()
        self._wake: SimpleQueue[threading.Event | None] = SimpleQueue()
        self._new: deque[tuple[str, dict[str, Any], bytes]] = deque()
        self._ready: dict[str, list[bytes]] = {"calls": [], "tasks": []}
        self._losses: Counter[str] = Counter()
        self._body_bytes = 0
        self._running = False
        self._failures = 0
        self._retry_at = self._log_at = 0.0
        self.held = 0
        self.trouble = ""

    def put(self, endpoint: str, record: dict[str, Any], body: bytes) -> None:
        with self._lock:
            if self.held >= MAX_RECORDS:
                self.lose(f"record(s): {MAX_RECORDS:,} were already waiting")
                return
            if self._body_bytes + len(body) > MAX_BODY_BYTES:
                self.lose("fingerprint(s): too many requests were waiting to be hashed")
                body = b""
            self.held += 1
            self._body_bytes += len(body)
            self._new.append((endpoint, record, body))
            if len(self._new) == _BATCH or (body and self._body_bytes > MAX_BODY_BYTES // 4):
                self._wake.put(None)
            self._start()

    def lose(self, what: str, count: int = 1) -> None:
        with self._lock:
            self._losses[what] += count
            self._start()

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        for pause in _FLUSH_PAUSES:
            if not self.held or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            if self._running:
                self._wake.put(done := threading.Event())
                done.wait(deadline - time.monotonic())
            else:
                self._work(forced=True)
            if not self.trouble:
                break
        self._log_losses()
        return not self.held

    def _start(self) -> None:
        if self._running:
            return
        self._running = True
        try:
            threading.Thread(target=self._run, name="cachewatch", daemon=True).start()
        except RuntimeError:  # the interpreter is shutting down, and `flush` does the work
            self._running = False
        # A multiprocessing child leaves without running atexit's functions.
        if (util := sys.modules.get("multiprocessing.util")) and sys.modules["multiprocessing"].parent_process():
            util.Finalize(None, _flush_at_exit, exitpriority=0)

    def _run(self) -> None:
        while True:
            waiter = None
            with suppress(Empty):
                waiter = self._wake.get(timeout=_TICK_SECONDS)
            self._work(forced=waiter is not None)
            if waiter:
                waiter.set()

    def _work(self, forced: bool) -> None:
        with guarded("send records"):
            for _ in range(len(self._new)):
                self._prepare(*self._new.popleft())
            if forced or time.monotonic() >= self._retry_at:
                self._send()
            if time.monotonic() >= self._log_at:
                self._log_losses()

    def _prepare(self, endpoint: str, record: dict[str, Any], body: bytes) -> None:
        if body:
            with guarded("fingerprint a request"):
                record["fingerprint"] = fingerprint(json.loads(body))
            with self._lock:
                self._body_bytes -= len(body)
        try:
            self._ready[endpoint].append(json.dumps(record, separators=(",", ":")).encode())
        except (TypeError, ValueError):
            self._settle(1, {"a field was not JSON": 1})

    def _send(self) -> None:
        for endpoint, lines in self._ready.items():
            while (batch := lines[:_BATCH]) and (configured := settings.current()):
                answer = post(configured, endpoint, batch)
                if answer.trouble:
                    self._back_off(answer.trouble, answer.retry_after)
                    return
                del lines[: len(batch)]
                self._settle(len(batch), answer.refused)
        self._failures, self._retry_at, self.trouble = 0, 0, ""

    def _back_off(self, trouble: str, retry_after: int) -> None:
        if not self.trouble:
            log.warning("Cachewatch will try again: %s", trouble)
        self.trouble = trouble
        pause = max(retry_after, 2 ** min(self._failures, 8) * random.uniform(0.5, 1))
        self._failures += 1
        self._retry_at = time.monotonic() + min(pause, _LONGEST_PAUSE_SECONDS)

    def _settle(self, count: int, refused: dict[str, int]) -> None:
        with self._lock:
            for reason, lost in refused.items():
                self.lose(f"record(s): {reason}", lost)
            self.held -= count

    def _log_losses(self) -> None:
        with self._lock:
            losses, self._losses = self._losses, Counter()
        for what, count in losses.items():
            log.warning("Cachewatch dropped %d %s", count, what)
            self._log_at = time.monotonic() + _LOG_EVERY_SECONDS


_outbox = Outbox()


def put(endpoint: str, record: dict[str, Any], body: bytes = b"") -> None:
    """`body` is the request to fingerprint. It never leaves the process."""
    _outbox.put(endpoint, record, body)


def note_drop(reason: str) -> None:
    _outbox.lose(f"record(s): {reason}")


def flush(timeout: float = 5) -> bool:
    """Send what is waiting, for at most `timeout` seconds. True if nothing is left waiting."""
    with guarded("flush"):
        return _outbox.flush(timeout)
    return False


@atexit.register
def _flush_at_exit() -> None:
    if not flush():
        log.warning("Cachewatch dropped %d record(s) at exit: %s", _outbox.held, _outbox.trouble or "time ran out")


def _start_afresh() -> None:
    """A child has no sending thread, and what was waiting is its parent's to send."""
    global _outbox
    _outbox = Outbox()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
