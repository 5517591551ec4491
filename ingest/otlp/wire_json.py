"""OTLP/JSON. Protobuf's own JSON parser will not do: it takes hex ids for base64."""

import codecs
import re
from typing import Any

import msgspec

from ingest.body import Unreadable
from ingest.checks import is_storable
from ingest.otlp.wire import Encoding, pair_columns

# JavaScript leaves half a surrogate pair where it cuts a long attribute.
_HALF_A_PAIR = re.compile(rb"\\ud(?:[89ab]\w\w(?!\\ud[c-f])|(?<!\\ud[89ab]\w\w\\ud)[c-f]\w\w)", re.IGNORECASE)
_NOTHING = msgspec.Raw(b"{}")


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Pair(_Message):
    key: str = ""
    value: msgspec.Raw = _NOTHING


class _Status(_Message):
    code: Any = 0


class _Event(_Message):
    name: str | None = None
    time_unix_nano: Any = 0


class _Described(_Message):
    attributes: list[_Pair] | None = None


class _Item(_Described):
    trace_id: str | None = None
    span_id: str | None = None


class JsonSpan(_Item):
    parent_span_id: str | None = None
    start_time_unix_nano: Any = 0
    end_time_unix_nano: Any = 0
    events: list[_Event] | None = None
    status: _Status | None = None


class _Log(_Item):
    time_unix_nano: Any = 0
    observed_time_unix_nano: Any = 0
    event_name: str | None = None
    body: msgspec.Raw = _NOTHING


class _Scope(_Message):
    name: str | None = None


class _Scoped(_Message):
    scope: _Scope | None = None
    spans: list[JsonSpan] | None = None
    log_records: list[_Log] | None = None


class _Resourced(_Message):
    resource: _Described | None = None
    scope_spans: list[_Scoped] | None = None
    scope_logs: list[_Scoped] | None = None


class _Export(_Message):
    resource_spans: list[_Resourced] | None = None
    resource_logs: list[_Resourced] | None = None


_export = msgspec.json.Decoder(_Export)


def _parse(document: bytes) -> _Export:
    if b"\\ud" in document or b"\\uD" in document:
        # With escaped backslashes spelt another way, every backslash begins an escape.
        document = _HALF_A_PAIR.sub(b"?", document.replace(rb"\\", rb"\u005c"))
    try:
        return _export.decode(document.removeprefix(codecs.BOM_UTF8))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"This is not an OTLP/JSON export: {error}.") from None


def _value(raw: bytes) -> Any:
    try:
        held = msgspec.json.decode(raw or b"{}")
    except (ValueError, msgspec.DecodeError, RecursionError):
        return raw
    match held:
        case {"arrayValue": {"values": list(items)}}:
            return [_scalar(item) for item in items]
    return _scalar(held)


def _scalar(held: Any) -> Any:
    if isinstance(held, dict):
        held = next(iter(held.values()), None)
    if isinstance(held, str):
        return (held or None) if is_storable(held) else held.encode()
    return None if isinstance(held, dict | list) else held


JSON = Encoding(_parse, pair_columns, _value, str.lower)
