"""Hooks into the request path that the Anthropic and OpenAI SDKs share, below all of their helpers."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from cachewatch_client import settings
from cachewatch_client.bodies import Body, Events
from cachewatch_client.call import Call
from cachewatch_client.hosts import host_labels
from cachewatch_client.safety import guarded, warn_once
from cachewatch_client.tap import Tap
from cachewatch_client.values import field

_Client = TypeVar("_Client")
_KINDS = {
    "/messages": None,
    "/chat/completions": None,
    "/completions": None,
    "/responses": None,
    "/responses/compact": "compaction",
    "/embeddings": "embedding",
}
_HOOKED = ("request", "_build_request", "_process_response", "copy")


def watch(client: _Client, *, ask_for_usage: bool = True, **labels: Any) -> _Client:
    """A copy of an Anthropic or OpenAI client that records its calls, with labels such as `prompt`.

    The two share their connections, and the original records nothing more than it did.
    `ask_for_usage=False` stops `include_usage` from being added to OpenAI chat streams.
    """
    if not all(hasattr(client, name) for name in _HOOKED):
        warn_once(f"Cachewatch cannot watch a {type(client).__name__}; pass its responses to record()")
        return client
    with guarded("watch a client"):
        original: Any = client
        earlier = vars(original).get("_cachewatch")
        inherited = earlier.labels if earlier else {}
        twin: _Client = type(original).copy(original)
        if field(twin, "_client") is not original._client:
            twin = type(original).copy(original, http_client=original._client)
        return Watcher(inherited | settings.clean_labels(labels), ask_for_usage).attach(twin)
    return client


class Request:
    """What the app asked for once. The SDK may make several attempts at it."""

    def __init__(self, call: Call, options: Any, asked_for_usage: bool) -> None:
        self.call = call
        self.options = options
        self.asked_for_usage = asked_for_usage
        self.answered = False

    def attempt(self, http_request: Any) -> None:
        if self.answered:  # middleware, such as a fallback, makes a further call
            model = self.call.fields["model"]
            self.call, self.answered = Call({}, self.call.labels), False
            self.call.fields["model"] = model
        self.call.start()
        # The bytes as sent: the app cannot change them, and its generators have already been read.
        self.call.body = http_request.content

    def answer(self, response: Any, stream: bool) -> None:
        if not response.is_success or self.answered:
            return
        self.answered = True
        body = Events(self.call, self.asked_for_usage) if stream else Body(self.call)
        if not response.is_closed:
            Tap(response, body)
            return
        shown = body.feed(response.content) + body.rest()
        if self.asked_for_usage:
            response._content = shown
        self.call.finish()


_request: ContextVar[Request | None] = ContextVar("cachewatch_request", default=None)


class Watcher:
    def __init__(self, labels: dict[str, str], ask_for_usage: bool) -> None:
        self.labels = labels
        self.ask_for_usage = ask_for_usage

    def attach(self, twin: _Client) -> _Client:
        client: Any = twin
        send, make_copy = client.request, client.copy
        wrap = self._async_request if inspect.iscoroutinefunction(client.close) else self._sync_request
        client.request = wraps(send)(wrap(client, send))
        client._build_request = _noting_attempts(client._build_request)
        client._process_response = _noting_answers(client._process_response)
        client.copy = client.with_options = wraps(make_copy)(lambda **changes: self.attach(make_copy(**changes)))
        client._cachewatch = self
        return twin

    def _sync_request(self, client: Any, send: Callable[..., Any]) -> Callable[..., Any]:
        def request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
            with self._watching(client, options) as watched:
                try:
                    return send(cast_to, watched.options if watched else options, *args, **kwargs)
                except Exception as error:
                    if not self._usage_refused(watched, error):
                        raise
                return send(cast_to, options, *args, **kwargs)

        return request

    def _async_request(self, client: Any, send: Callable[..., Any]) -> Callable[..., Any]:
        async def request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
            with self._watching(client, options) as watched:
                try:
                    return await send(cast_to, watched.options if watched else options, *args, **kwargs)
                except Exception as error:
                    if not self._usage_refused(watched, error):
                        raise
                return await send(cast_to, options, *args, **kwargs)

        return request

    @contextmanager
    def _watching(self, client: Any, options: Any) -> Iterator[Request | None]:
        request = None
        with guarded("watch a call"):
            request = self._begin(client, options)
        outer = _request.get()
        _request.set(request)
        try:
            yield request
        except BaseException:
            if request and not request.answered:
                request.call.finish(whole=False)
            raise
        finally:
            _request.set(outer)

    def _begin(self, client: Any, options: Any) -> Request | None:
        path = options.url.partition("?")[0].removeprefix("/v1")
        if path not in _KINDS or options.method.lower() != "post" or not settings.current():
            return None
        body = {**(options.json_data or {}), **(options.extra_json or {})}
        model = body.get("model") if isinstance(body.get("model"), str) else "unknown"
        call = Call(settings.clean_labels({"kind": _KINDS[path], **host_labels(client, model)}) | self.labels)
        call.fields["model"] = model
        asked = body.get("stream_options")
        asked = asked if isinstance(asked, dict) else {}
        ask = self.ask_for_usage and path.endswith("/completions") and body.get("stream") is True
        if ask := ask and "include_usage" not in asked:
            options = copy.copy(options)
            options.extra_json = {**(options.extra_json or {}), "stream_options": {**asked, "include_usage": True}}
        return Request(call, options, ask)

    def _usage_refused(self, request: Request | None, error: Exception) -> bool:
        """Some OpenAI-compatible servers do not know the option. They are not asked again."""
        if not request or not request.asked_for_usage or getattr(error, "status_code", None) not in (400, 422):
            return False
        if "stream_options" not in str(error) and "include_usage" not in str(error):
            return False
        self.ask_for_usage = request.asked_for_usage = False
        return True


def _noting_attempts(build: Callable[..., Any]) -> Callable[..., Any]:
    def build_request(*args: Any, **kwargs: Any) -> Any:
        http_request = build(*args, **kwargs)
        if request := _request.get():
            with guarded("read a request"):
                request.attempt(http_request)
        return http_request

    return build_request


def _noting_answers(process: Callable[..., Any]) -> Callable[..., Any]:
    """Before the SDK parses, so that a call is counted even if `parse` rejects what was paid for."""

    def process_response(*args: Any, **kwargs: Any) -> Any:
        if request := _request.get():
            with guarded("read a response"):
                request.answer(kwargs["response"], kwargs["stream"])
        return process(*args, **kwargs)

    return process_response
