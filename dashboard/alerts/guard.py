"""Holds a delivery's HTTP to allowed addresses, a time and a size, and says why it failed without quoting its URL.

Apprise takes no session of ours. So the address is checked in an audit hook, which sees every connection as it is made,
and `requests` is wrapped. Neither acts outside `guarded`.
"""

import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from dashboard.alerts import addresses
from dashboard.mail import Failure, PermanentFailure, TemporaryFailure

PATIENCE_SECONDS = 10.0
LONGEST_ANSWER = 1_000_000
_WORTH_RETRYING = (408, 425, 429)


@dataclass
class Trip:
    failure: Failure = field(default_factory=lambda: TemporaryFailure("The service did not take the message."))
    sockets: list[socket.socket] = field(default_factory=list)
    was_refused: bool = False
    is_over: bool = False

    def hang_up(self) -> None:
        self.is_over = True
        for each in self.sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


_trip: ContextVar[Trip | None] = ContextVar("trip", default=None)


@contextmanager
def guarded() -> Iterator[Trip]:
    """Whatever goes wrong inside is raised as the trip's `failure`, since a library's own message holds the URL."""
    _install()
    trip = Trip()
    # A socket's timeout is for each read, so an answer that trickles would outlast it.
    alarm = threading.Timer(PATIENCE_SECONDS, trip.hang_up)
    alarm.daemon = True
    alarm.start()
    token = _trip.set(trip)
    try:
        yield trip
    except Exception:
        raise trip.failure from None
    finally:
        _trip.reset(token)
        alarm.cancel()
        trip.hang_up()


@cache
def _install() -> None:
    unguarded = requests.Session.request

    def request(session: requests.Session, *args: Any, **kwargs: Any) -> requests.Response:
        if trip := _trip.get():
            # A proxy would hide the real address, and .netrc holds the operator's passwords.
            session.trust_env = False
            for scheme in ("http://", "https://"):
                session.mount(scheme, _Adapter(trip))
        return unguarded(session, *args, **kwargs)

    requests.Session.request = request  # type: ignore[method-assign,assignment]
    sys.addaudithook(_check_connection)
    # These quote the URL when an answer is malformed.
    for name in ("urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(lambda _: _trip.get() is None)


def _check_connection(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "socket.connect" or not (trip := _trip.get()):
        return
    if trip.is_over:
        raise TimeoutError
    connecting, address = arguments
    with suppress(ValueError):
        if connecting.family in (socket.AF_INET, socket.AF_INET6) and addresses.is_allowed(address[0]):
            # A copy, since TLS takes the original over.
            trip.sockets.append(connecting.dup())
            return
    trip.was_refused = True
    raise PermissionError(addresses.REFUSED)


class _Adapter(HTTPAdapter):
    def __init__(self, trip: Trip) -> None:
        super().__init__()
        self.trip = trip

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        verify = options.get("verify", True) and (os.environ.get("REQUESTS_CA_BUNDLE") or True)
        tried = len(self.trip.sockets)
        try:
            response = super().send(request, timeout=PATIENCE_SECONDS, verify=verify)
            with response.raw as answer:
                response._content = answer.read(LONGEST_ANSWER, decode_content=True)
            response._content_consumed = True
        except (OSError, urllib3.exceptions.HTTPError) as error:
            is_refusal = self.trip.was_refused and len(self.trip.sockets) == tried
            self.trip.failure = PermanentFailure(addresses.REFUSED) if is_refusal else self._failure(error)
            raise
        if (status := response.status_code) >= 300:
            kind = TemporaryFailure if status >= 500 or status in _WORTH_RETRYING else PermanentFailure
            self.trip.failure = kind(f"The destination answered with {'a redirect, ' * (status < 400)}HTTP {status}.")
        return response

    def _failure(self, error: Exception) -> Failure:
        if self.trip.is_over or isinstance(error, requests.Timeout):
            return TemporaryFailure(f"The destination did not answer within {PATIENCE_SECONDS:g} seconds.")
        if isinstance(error, requests.exceptions.SSLError):
            return TemporaryFailure("The destination's TLS or certificate could not be verified.")
        return TemporaryFailure("The destination could not be reached.")
