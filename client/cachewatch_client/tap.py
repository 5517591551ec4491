"""Listens to an HTTP response that the app has yet to read, whichever of the SDK's helpers reads it."""

from __future__ import annotations

import atexit
import os
import weakref
from collections.abc import AsyncIterator, Iterator
from typing import Any

from cachewatch_client.bodies import Body

_open: weakref.WeakSet[Tap] = weakref.WeakSet()


class Tap:
    def __init__(self, response: Any, body: Body) -> None:
        self._body = body
        self._reading = False
        self._process = os.getpid()
        self._iter_bytes, response.iter_bytes = response.iter_bytes, self.iter_bytes
        self._aiter_bytes, response.aiter_bytes = response.aiter_bytes, self.aiter_bytes
        self._close, response.close = response.close, self.close
        self._aclose, response.aclose = response.aclose, self.aclose
        _open.add(self)

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        chunks = self._iter_bytes(*args, **kwargs)
        if self._body.call.finished:
            yield from chunks
            return
        try:
            while True:
                self._reading = True
                chunk = next(chunks, None)
                if shown := self._pass(chunk):
                    yield shown
                if chunk is None:
                    return
        except Exception:
            self._body.call.failed = True
            raise
        finally:
            self.abandon()
            chunks.close()

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        # asyncio closes `chunks` itself once it is dropped, and closing it here too would race with that.
        chunks = self._aiter_bytes(*args, **kwargs)
        if self._body.call.finished:
            async for again in chunks:
                yield again
            return
        try:
            while True:
                self._reading = True
                try:
                    chunk = await chunks.__anext__()
                except StopAsyncIteration:
                    chunk = None
                if shown := self._pass(chunk):
                    yield shown
                if chunk is None:
                    return
        except Exception:
            self._body.call.failed = True
            raise
        finally:
            self.abandon()

    def close(self) -> None:
        self._closing()
        self._close()

    async def aclose(self) -> None:
        self._closing()
        await self._aclose()

    def abandon(self) -> None:
        if self._process == os.getpid():
            self._body.call.finish(whole=self._body.ended)

    __del__ = abandon

    def _closing(self) -> None:
        # httpx closes a response before it hands over the last bytes.
        if not self._reading:
            self.abandon()

    def _pass(self, chunk: bytes | None) -> bytes:
        self._reading = False
        if chunk is not None:
            return self._body.feed(chunk)
        shown = self._body.rest()
        self._body.call.finish()
        return shown


@atexit.register
def _abandon_all() -> None:
    """Registered after the outbox's flush, so it runs before it."""
    for tap in list(_open):
        tap.abandon()
