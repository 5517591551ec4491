"""Labels for the calls made inside a `with` block. Each thread and each asyncio task has its own."""

from __future__ import annotations

import time
import uuid
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from cachewatch_client import outbox, settings
from cachewatch_client.safety import guarded

_Self = TypeVar("_Self", bound="Scope")
# Blocks, not tokens: a generator may leave its block in another context, and one scope may be entered by many threads.
_open: ContextVar[tuple[Scope, ...]] = ContextVar("cachewatch_scopes", default=())


def labels_in_force() -> dict[str, str]:
    return {name: value for scope in _open.get() for name, value in scope.labels.items()}


class Scope:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.labels = settings.clean_labels(given)

    def __enter__(self: _Self) -> _Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        scopes = list(reversed(_open.get()))
        if self in scopes:
            scopes.remove(self)
            _open.set(tuple(reversed(scopes)))

    async def __aenter__(self: _Self) -> _Self:
        return self.__enter__()

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.__exit__(error_type)


class Task(Scope):
    """Fails if an exception leaves the block and completes otherwise, unless one of its methods has said."""

    _outcome: str | None = None

    def complete(self) -> None:
        self._outcome = "completed"

    def fail(self) -> None:
        self._outcome = "failed"

    def leave_open(self) -> None:
        """The work goes on elsewhere, under the same id."""
        self._outcome = ""

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        super().__exit__(error_type)
        implied = "failed" if error_type else "completed"
        outcome, self._outcome = implied if self._outcome is None else self._outcome, None
        with guarded("record a task's end"):
            if outcome and settings.current():
                outbox.put("tasks", {"task": self.labels["task"], "outcome": outcome, "timestamp": time.time()})


def labels(**given: Any) -> Scope:
    """Override any label for the calls inside the block."""
    return Scope(given)


def conversation(id: object = None, **given: Any) -> Scope:
    """The calls inside the block extend one history. Without an id, one is made up."""
    return Scope({**given, "conversation": _or_new(id)})


def task(id: object = None, **given: Any) -> Task:
    """The calls inside the block are one unit of work. Without an id, one is made up."""
    return Task({**given, "task": _or_new(id)})


def _or_new(id: object) -> object:
    return uuid.uuid4().hex if id is None else id
