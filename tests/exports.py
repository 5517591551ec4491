"""OTLP exports for tests, written once as JSON and turned into protobuf by the official classes."""

import base64
import json
import re

from google.protobuf.json_format import Parse
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

START = 1_760_000_000 * 10**9
TRACE = "ab" * 16
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "claude-sonnet-4-6"}
USED = CHAT | {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 50}


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    name = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(value)]
    return {name: str(value) if name == "intValue" else value}


def pairs(attributes):
    return [{"key": key} | ({} if value is None else {"value": any_value(value)}) for key, value in attributes.items()]


def span(attributes, number=1, parent=None, **fields):
    ids = {"traceId": TRACE, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else ""}
    times = {"startTimeUnixNano": str(START), "endTimeUnixNano": str(START + 2 * 10**9)}
    return ids | times | {"attributes": pairs(attributes)} | fields


def traces(*spans, resource=None, scope=""):
    scoped = {"scope": {"name": scope}, "spans": spans}
    return {"resourceSpans": [{"resource": {"attributes": pairs(resource or {})}, "scopeSpans": [scoped]}]}


def event(attributes, **fields):
    return {"timeUnixNano": str(START), "attributes": pairs(attributes)} | fields


def logs(*events, resource=None):
    scoped = {"logRecords": events}
    return {"resourceLogs": [{"resource": {"attributes": pairs(resource or {})}, "scopeLogs": [scoped]}]}


def as_protobuf(export):
    def as_base64(found):
        return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()

    text = re.sub(r'("(?:trace|span|parentSpan)Id": ")(\w+)', as_base64, json.dumps(export))
    return Parse(text, LogsData() if "resourceLogs" in export else TracesData()).SerializeToString()
