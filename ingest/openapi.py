"""Describes the ingest endpoints from the same types that validate them."""

from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema
from msgspec import inspect

from ingest.limits import MAX_BACKLOG, MAX_MEGABYTES, MAX_RECORDS
from ingest.parse import SENT, RecordType, Rejection
from ingest.sent import Diagnosis
from ingest.usage.fields import ProviderMetadata, Usage

Schema = dict[str, Any]

_REQUIRED = {"call": ["model"], "task": ["task", "outcome"]}
_UNTOUCHED = {"type": "object", "additionalProperties": True, "description": "The provider's object, untouched."}
_PROBLEM = {"type": "object", "properties": {"detail": {"type": "string"}}}
_ANY_OBJECT = {"type": "object", "additionalProperties": True}
_REFUSALS = {
    401: "The key is missing, unknown or revoked.",
    403: "The key's scope is not ingest.",
    413: f"Over {MAX_RECORDS:,} records or {MAX_MEGABYTES} MB.",
    415: "Compressed with something other than gzip, or of a type that the endpoint does not take.",
    429: f"Over {MAX_BACKLOG:,} of the project's calls wait for a worker. Send again after Retry-After.",
    503: "The database cannot take the write. Send again after Retry-After.",
}


def describe(expects: RecordType, summary: str, example: Schema) -> Any:
    """A decorator for a view's `post`."""
    record = _schema(inspect.type_info(SENT[expects]))
    if expects in _REQUIRED:
        record["required"] = _REQUIRED[expects]
    return extend_schema(
        summary=summary,
        description="One object, an array or JSON Lines, gzipped or not. Answers once the records are durable.",
        tags=["ingest"],
        request={
            "application/json": {"oneOf": [record, {"type": "array", "items": record, "maxItems": MAX_RECORDS}]},
            "application/x-ndjson": {"type": "string", "description": "One record a line."},
        },
        examples=[OpenApiExample("One record", example, request_only=True)],
        responses=_answers(),
    )


def describe_litellm() -> Any:
    return extend_schema(
        summary="Record calls from LiteLLM",
        description="What LiteLLM's generic_api callback posts. Hits in its response cache are passed over.",
        tags=["ingest"],
        request={"application/json": {"type": "array", "items": _ANY_OBJECT, "maxItems": MAX_RECORDS}},
        responses=_answers(),
    )


def describe_otlp(summary: str) -> Any:
    return extend_schema(
        summary=summary,
        description="OTLP/HTTP, gzipped or not. An error is a google.rpc.Status, in the request's encoding.",
        tags=["ingest"],
        request={"application/x-protobuf": {"type": "string", "format": "binary"}, "application/json": _ANY_OBJECT},
        responses={
            200: OpenApiResponse(_ANY_OBJECT, "Stored, but for any that partialSuccess counts."),
            400: OpenApiResponse(_ANY_OBJECT, "The body is not an OTLP export."),
        }
        | {code: OpenApiResponse(_ANY_OBJECT, cause) for code, cause in _REFUSALS.items()},
    )


def _answers() -> dict[int, OpenApiResponse]:
    rejected = _schema(inspect.type_info(list[Rejection]))
    counts = {name: {"type": "integer"} for name in ("accepted", "duplicates")}
    answer = {"type": "object", "properties": counts | {"rejected": rejected}}
    return {
        200: OpenApiResponse(answer, "No record was rejected."),
        207: OpenApiResponse(answer, "Some records were rejected, and the rest are stored."),
        400: OpenApiResponse(answer, "Every record was rejected, or the body is unreadable."),
    } | {code: OpenApiResponse(_PROBLEM, cause) for code, cause in _REFUSALS.items()}


def _schema(kind: inspect.Type) -> Schema:
    """msgspec's own generator writes JSON Schema 2020, which OpenAPI 3.0 does not take."""
    match kind:
        case inspect.StructType() if kind.cls in (Usage, ProviderMetadata, Diagnosis):
            return dict(_UNTOUCHED)
        case inspect.StructType():
            fields = {field.name: _schema(field.type) for field in kind.fields if field.name != "type"}
            return {"type": "object", "description": kind.cls.__doc__, "properties": fields}
        case inspect.UnionType():
            choices = [_schema(choice) for choice in kind.types if not isinstance(choice, inspect.NoneType)]
            return choices[0] | {"nullable": True} if len(choices) == 1 else {"oneOf": choices}
        case inspect.ListType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.StrType():
            schema: Schema = {"type": "string", "maxLength": kind.max_length}
        case inspect.IntType() | inspect.FloatType():
            name = "integer" if isinstance(kind, inspect.IntType) else "number"
            schema = {"type": name, "minimum": kind.ge, "maximum": kind.le}
        case _:
            schema = {}
    return {name: value for name, value in schema.items() if value is not None}
