from collections.abc import Iterable
from typing import Any, cast

import msgspec
from django.db import Error as DatabaseError
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema_view
from rest_framework import status
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ingest import body, database, litellm, overload, rejections
from ingest.auth import CanIngest, KeyAuthentication
from ingest.limits import MAX_BYTES
from ingest.models import Key
from ingest.openapi import describe, describe_litellm
from ingest.parse import Parser, RecordType, Rejection
from ingest.records import Record
from ingest.store import Receipt, store

_BODY_FAULTS: dict[type, int] = {
    body.Unreadable: status.HTTP_400_BAD_REQUEST,
    body.TooLarge: status.HTTP_413_REQUEST_ENTITY_TOO_LARGE,
    UnsupportedMediaType: status.HTTP_415_UNSUPPORTED_MEDIA_TYPE,
}
_NOTHING = Receipt(accepted=0, duplicates=0)


class _AlwaysJson(DefaultContentNegotiation):
    """A sender's Accept header is no reason to lose its records."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return JSONRenderer(), JSONRenderer.media_type


class IngestView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = [CanIngest]
    renderer_classes = [JSONRenderer]
    content_negotiation_class = _AlwaysJson
    expects: RecordType = "call"
    source = "api"
    tells_repeats = True

    def dispatch(self, *args: Any, **kwargs: Any) -> Any:
        with database.impatient():
            return super().dispatch(*args, **kwargs)

    def post(self, request: Request) -> HttpResponse:
        project = cast(Key, request.auth).project
        if self.expects == "call":
            overload.check_backlog(project)
        parser = Parser(project.zone, self.source, self.expects, horizon=project.horizon)
        sent = body.unpack(_read(request))
        with body.in_turn(sent):
            records, rejected = self.read(sent, parser)
        receipt = store(project, records, count_repeats=self.tells_repeats) if records else _NOTHING
        if rejected:
            rejections.note(project, self.source, rejected)
        return self.answer(receipt, rejected)

    def read(self, sent: bytes, parser: Parser) -> tuple[list[Record], list[Rejection]]:
        return parser.batch(body.split(sent))

    def answer(self, receipt: Receipt, rejected: list[Rejection]) -> HttpResponse:
        code: int = status.HTTP_200_OK
        if rejected:
            code = status.HTTP_400_BAD_REQUEST if receipt == _NOTHING else status.HTTP_207_MULTI_STATUS
        return Response(receipt._asdict() | {"rejected": msgspec.to_builtins(rejected)}, code)

    def refuse(self, code: int, detail: str) -> HttpResponse:
        """The answer to a request of which nothing was stored."""
        if code == status.HTTP_400_BAD_REQUEST:
            return self.answer(_NOTHING, [Rejection(0, "", detail)])
        return Response({"detail": detail}, code)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, DatabaseError):
            exc = overload.unavailable(exc)
        if code := _BODY_FAULTS.get(type(exc)):
            rejections.note(cast(Key, self.request.auth).project, self.source, [Rejection(0, "", str(exc))])
            return self.refuse(code, str(exc))
        usual = super().handle_exception(exc)
        answer = self.refuse(usual.status_code, str(usual.data["detail"]))
        for header in ("WWW-Authenticate", "Retry-After"):
            if header in usual:
                answer[header] = usual[header]
        return answer


def _read(request: Request) -> bytes:
    """The raw body, whatever its content type claims."""
    encoding = request.headers.get("Content-Encoding", "").lower()
    if encoding in ("br", "compress", "deflate", "zstd"):
        raise UnsupportedMediaType(encoding, f"The body may be plain or gzip, not {encoding}.")
    stream: Any = request.stream
    if stream is not None:
        body.check_size(int(request.headers["Content-Length"]))
    elif request.META.get("wsgi.input_terminated"):
        stream = request.META["wsgi.input"]  # Django passes over a chunked body
    else:
        return b""
    try:
        sent = bytes(stream.read(MAX_BYTES + 1))
    except OSError:
        raise body.Unreadable("The body was cut short.") from None
    body.check_size(len(sent))
    return sent


_CALL = {
    "id": "msg_01",
    "model": "claude-sonnet-4-6",
    "prompt": "support-chat",
    "usage": {"input_tokens": 47, "cache_read_input_tokens": 98432, "output_tokens": 312},
}


@extend_schema_view(post=describe("call", "Record calls", _CALL))
class CallsView(IngestView):
    expects = "call"


@extend_schema_view(post=describe("task", "Record the end of tasks", {"task": "ticket-4410", "outcome": "completed"}))
class TasksView(IngestView):
    expects = "task"


@extend_schema_view(post=describe("deploy", "Record deploys", {"release": "9f2c1ab", "environment": "production"}))
class DeploysView(IngestView):
    expects = "deploy"


@extend_schema_view(post=describe_litellm())
class LiteLlmView(IngestView):
    source = "litellm"

    def read(self, sent: bytes, parser: Parser) -> tuple[list[Record], list[Rejection]]:
        return litellm.read_batch(body.split(sent), parser)
