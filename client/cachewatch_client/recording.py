"""Recording by hand, for whatever `watch` does not cover."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar, overload

from cachewatch_client import settings
from cachewatch_client.call import Call
from cachewatch_client.fingerprint import fingerprint
from cachewatch_client.safety import guarded
from cachewatch_client.values import field, plain

_T = TypeVar("_T")


def record(
    response: _T,
    *,
    request: Mapping[str, Any] | None = None,
    started_at: float | datetime | None = None,
    ttft_ms: float | None = None,
    duration_ms: float | None = None,
    **labels: Any,
) -> _T:
    """Record a provider's response, an object or a dictionary, and return it.

    `request` is the call's arguments, to fingerprint. `started_at` is a datetime or `time.time()`.
    """
    with guarded("record a response"):
        if settings.current():
            call = _begin(request, started_at, labels)
            call.read(response)
            if duration_ms is None:
                duration_ms = field(field(response, "metrics"), "latencyMs")
            if started_at is None:
                call.fields["timestamp"] -= (duration_ms or 0) / 1000
            elif duration_ms is None:
                duration_ms = call.elapsed_ms()
            call.fields.update(ttft_ms=ttft_ms, duration_ms=duration_ms)
            call.finish(timed=False)
    return response


@overload
def record_stream(
    events: AsyncIterable[_T],
    *,
    request: Mapping[str, Any] | None = None,
    started_at: float | datetime | None = None,
    **labels: Any,
) -> AsyncIterator[_T]: ...
@overload
def record_stream(
    events: Iterable[_T],
    *,
    request: Mapping[str, Any] | None = None,
    started_at: float | datetime | None = None,
    **labels: Any,
) -> Iterator[_T]: ...
def record_stream(events: Any, *, request: Any = None, started_at: Any = None, **labels: Any) -> Any:
    """Pass a stream's events through, and record the call when the stream ends or is dropped."""
    is_async = isinstance(events, AsyncIterable)
    with guarded("record a stream"):
        if settings.current():
            return (_pass_async if is_async else _pass)(events, _begin(request, started_at, labels))
    return events.__aiter__() if is_async else iter(events)


def _begin(request: Mapping[str, Any] | None, started_at: float | datetime | None, labels: dict[str, Any]) -> Call:
    call = Call({}, settings.clean_labels(labels))
    if started_at is not None:
        call.start(started_at.timestamp() if isinstance(started_at, datetime) else started_at)
    if request:
        call.fields["model"] = field(request, "model", "modelId")
        with guarded("fingerprint a request"):
            call.fields["fingerprint"] = fingerprint(plain(request))
    return call


@contextmanager
def _finishing(call: Call) -> Iterator[None]:
    whole = False
    try:
        yield
        whole = True
    except Exception:
        call.failed = True
        raise
    finally:
        call.finish(whole=whole)


def _pass(events: Iterable[_T], call: Call) -> Iterator[_T]:
    with _finishing(call):
        for event in events:
            with guarded("read a stream"):
                call.read_event(event)
            yield event


async def _pass_async(events: AsyncIterable[_T], call: Call) -> AsyncIterator[_T]:
    with _finishing(call):
        async for event in events:
            with guarded("read a stream"):
                call.read_event(event)
            yield event
