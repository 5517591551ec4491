"""OTLP as protobuf, parsed with a cut-down copy of the official schema.

A Python object for each attribute is what makes protobuf slow. But a repeated message that is declared single is merged
as it is parsed, so with `key` and `value` declared repeated, the parser itself turns attributes into two flat lists.
"""

from functools import partial
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from ingest.body import Unreadable
from ingest.otlp import census
from ingest.otlp.wire import Columns, Encoding, pair_columns

_Field = descriptor_pb2.FieldDescriptorProto
_READ = {
    "TracesData": "resource_spans",
    "ResourceSpans": "resource scope_spans",
    "ScopeSpans": "scope spans",
    "Span": "trace_id span_id parent_span_id start_time_unix_nano end_time_unix_nano attributes events status",
    "Event": "time_unix_nano name",
    "Status": "code",
    "LogsData": "resource_logs",
    "ResourceLogs": "resource scope_logs",
    "ScopeLogs": "scope log_records",
    "LogRecord": "trace_id span_id time_unix_nano observed_time_unix_nano event_name body attributes",
    "Resource": "attributes",
    "InstrumentationScope": "name",
    "KeyValue": "key value",
}
_TEXT_TAG = 0x0A


class Misaligned(Exception):
    """An attribute has no value, so the flat lists do not line up. The pairwise encoding reads such an export."""


def _declare(file: descriptor_pb2.FileDescriptorProto, official: Descriptor, flat: bool) -> None:
    declared = descriptor_pb2.DescriptorProto()
    official.CopyToProto(declared)
    message = file.message_type.add(name=official.name)
    for given in declared.field:
        if given.name not in _READ[official.name].split():
            continue
        field = message.field.add(name=given.name, number=given.number, label=given.label, type=given.type)
        if given.name in ("key", "value", "body"):
            field.type = _Field.TYPE_BYTES
        elif given.type == _Field.TYPE_ENUM:
            field.type = _Field.TYPE_INT32
        elif inner := official.fields_by_name[given.name].message_type:
            field.type_name = f".{inner.name}"
            if all(known.name != inner.name for known in file.message_type):
                _declare(file, inner, flat)
        if flat and given.name == "attributes":
            field.label = _Field.LABEL_OPTIONAL
        elif flat and official.name == "KeyValue":
            field.label = _Field.LABEL_REPEATED


def _parse(official: Descriptor, export: Any, body: bytes) -> Any:
    census.check(official, body)
    try:
        return export.FromString(body)
    except DecodeError:
        raise Unreadable("The body is not an OTLP export in protobuf. For JSON, say so in Content-Type.") from None


def _flat_columns(attributes: Any) -> Columns:
    keys, values = attributes.key[:], attributes.value[:]
    if len(keys) != len(values):
        raise Misaligned
    return tuple(keys), values


def _value(raw: bytes) -> Any:
    try:
        if (text := raw[2:]) and raw[0] == _TEXT_TAG and raw[1] == len(text):
            return text if 0 in text else text.decode()
        held = AnyValue.FromString(raw)
    except (DecodeError, UnicodeDecodeError):
        return raw
    if held.HasField("array_value"):
        return [_scalar(item) for item in held.array_value.values]
    return _scalar(held)


def _scalar(held: AnyValue) -> Any:
    match held.WhichOneof("value"):
        case "string_value":
            text = held.string_value
            return text.encode() if "\0" in text else text or None
        case "int_value" | "double_value" | "bool_value" as kind:
            return getattr(held, kind)
    return None


def _encoding(official: Descriptor, flat: bool) -> Encoding:
    file = descriptor_pb2.FileDescriptorProto(name="otlp.proto")
    _declare(file, official, flat)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    export = message_factory.GetMessageClass(pool.FindMessageTypeByName(official.name))
    return Encoding(partial(_parse, official, export), _flat_columns if flat else pair_columns, _value, bytes.hex)


_SIGNALS: dict[str, Any] = {"traces": TracesData.DESCRIPTOR, "logs": LogsData.DESCRIPTOR}
FLAT = {signal: _encoding(official, flat=True) for signal, official in _SIGNALS.items()}
PAIRWISE = {signal: _encoding(official, flat=False) for signal, official in _SIGNALS.items()}
