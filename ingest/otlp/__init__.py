"""OpenTelemetry's traces and logs, as protobuf or JSON, read into calls."""

from datetime import tzinfo

from ingest.body import Unreadable
from ingest.otlp.reader import read_export
from ingest.otlp.wire_json import JSON
from ingest.parse import Parser, Rejection
from ingest.records import Record


def read_json(document: bytes, zone: tzinfo, source: str, horizon: int = 0) -> tuple[list[Record], list[Rejection]]:
    """One OTLP/JSON export of traces or logs. One that cannot be read at all gives a single rejection."""
    try:
        return read_export(JSON, JSON.parse(document), Parser(zone, source, "call", horizon=horizon))
    except Unreadable as error:
        return [], [Rejection(0, "", str(error))]
