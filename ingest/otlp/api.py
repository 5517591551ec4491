"""OTLP/HTTP. Every answer is the protocol's own message, in the request's encoding."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema_view
from google.protobuf.json_format import MessageToDict
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.request import Request

from ingest import body
from ingest.api import IngestView
from ingest.openapi import describe_otlp
from ingest.otlp.reader import read_export
from ingest.otlp.wire_json import JSON
from ingest.otlp.wire_protobuf import FLAT, PAIRWISE, Misaligned
from ingest.parse import Parser, Rejection
from ingest.records import Record
from ingest.store import Receipt

_PROTOBUF = "application/x-protobuf"
_JSON = "application/json"
_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    405: code_pb2.UNIMPLEMENTED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    429: code_pb2.RESOURCE_EXHAUSTED,
    503: code_pb2.UNAVAILABLE,
}
_REASONS_GIVEN = 3


class _OtlpView(IngestView):
    source = "otlp"
    tells_repeats = False
    signal: str
    item: str
    reply: Callable[..., Any]
    rejected_field: str

    def read(self, sent: bytes, parser: Parser) -> tuple[list[Record], list[Rejection]]:
        if self._media_type() == _JSON:
            body.check_json_parts(sent)
            return read_export(JSON, JSON.parse(sent), parser, limited=True)
        if self._media_type() not in (_PROTOBUF, "application/protobuf"):
            raise UnsupportedMediaType("", f"Content-Type must be {_PROTOBUF} or {_JSON}.")
        try:
            return read_export(FLAT[self.signal], FLAT[self.signal].parse(sent), parser, limited=True)
        except Misaligned:
            return read_export(PAIRWISE[self.signal], PAIRWISE[self.signal].parse(sent), parser, limited=True)

    def answer(self, receipt: Receipt, rejected: list[Rejection]) -> HttpResponse:
        if not rejected:
            return self._encode(self.reply(), 200)
        reasons = " ".join(f"{self.item} {each.index}: {each.message}" for each in rejected[:_REASONS_GIVEN])
        partly = {self.rejected_field: len(rejected), "error_message": reasons}
        return self._encode(self.reply(partial_success=partly), 200)

    def refuse(self, code: int, detail: str) -> HttpResponse:
        return self._encode(status_pb2.Status(code=_CODES.get(code, code_pb2.INVALID_ARGUMENT), message=detail), code)

    def _encode(self, message: Any, code: int) -> HttpResponse:
        if "protobuf" in self._media_type():
            return HttpResponse(message.SerializeToString(), _PROTOBUF, code)
        return HttpResponse(msgspec.json.encode(MessageToDict(message)), _JSON, code)

    def _media_type(self) -> str:
        request: Request = self.request
        return request.content_type.partition(";")[0].strip().lower()


@extend_schema_view(post=describe_otlp("Record calls from OpenTelemetry spans"))
class TracesView(_OtlpView):
    signal, item, reply, rejected_field = "traces", "Span", ExportTraceServiceResponse, "rejected_spans"


@extend_schema_view(post=describe_otlp("Record calls from OpenTelemetry events"))
class LogsView(_OtlpView):
    signal, item, reply, rejected_field = "logs", "Log record", ExportLogsServiceResponse, "rejected_log_records"
