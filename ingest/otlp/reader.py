"""Walks an export, in either encoding, and gathers its calls."""

from collections.abc import Iterator, Sequence
from typing import Any

from xxhash import xxh3_128_hexdigest

from ingest.body import check_count, check_spans
from ingest.errors import Invalid
from ingest.limits import MAX_RECORDS
from ingest.otlp import nesting
from ingest.otlp.layouts import LAYOUTS
from ingest.otlp.names import FIRST_TOKEN_EVENTS
from ingest.otlp.profiles import ORIGINS, PROFILES, Origin, Profile
from ingest.otlp.values import Values, build, read_values
from ingest.otlp.wire import Encoding
from ingest.otlp.wire_json import JsonSpan
from ingest.parse import Parser, Rejection
from ingest.records import Call, Record

_ERROR = (2, "2", "STATUS_CODE_ERROR")
_CLAUDE_CODE_EVENTS = ("api_request", "api_error", "claude_code.api_request", "claude_code.api_error")
_INFERENCE_EVENT = "gen_ai.client.inference.operation.details"


def read_export(
    encoding: Encoding, export: Any, parser: Parser, *, limited: bool = False
) -> tuple[list[Record], list[Rejection]]:
    """A rejection's index counts every span or log record. `limited` applies the limits of a request."""
    reading = _Reading(encoding, parser, limited)
    for origin, spans in reading.groups(export, "spans", "spans"):
        reading.add_spans(origin, spans)
    for origin, logs in reading.groups(export, "logs", "log_records"):
        reading.add_logs(origin, logs)
    return reading.finish()


class _Reading:
    def __init__(self, encoding: Encoding, parser: Parser, limited: bool) -> None:
        self.encoding = encoding
        self.parser = parser
        self.limited = limited
        self.seen = 0
        self.parents: dict[nesting.SpanKey, Any] = {}
        self.results: list[Sequence[Call] | Rejection] = []
        self.places: dict[nesting.SpanKey, int] = {}  # in `results`

    def groups(self, export: Any, signal: str, member: str) -> Iterator[tuple[Origin, Sequence[Any]]]:
        for resourced in getattr(export, f"resource_{signal}", None) or ():
            keys, encoded = self.encoding.columns(resourced.resource.attributes) if resourced.resource else ((), ())
            layout = LAYOUTS[keys]
            for scoped in getattr(resourced, f"scope_{signal}") or ():
                items = getattr(scoped, member) or ()
                if not items:
                    continue
                if self.limited:
                    check_spans(self.seen + len(items))
                scope = str(scoped.scope.name or "") if scoped.scope else ""
                yield ORIGINS[self.encoding, scope, layout, layout.shared(encoded), layout.own(encoded)], items
                self.seen += len(items)

    def add_spans(self, origin: Origin, spans: Sequence[Any]) -> None:
        columns, parents, places, results = self.encoding.columns, self.parents, self.places, self.results
        encoding, parser = self.encoding, self.parser
        for index, span in enumerate(spans, self.seen):
            keys, encoded = columns(span.attributes)
            layout = LAYOUTS[keys]
            profile = PROFILES[origin, layout, layout.shared(encoded)]
            key = (span.trace_id, span.span_id)
            if parent := span.parent_span_id:
                parents[key] = parent
            if not profile.is_call:
                continue
            places[key] = len(results)
            try:
                values = read_values(encoding, profile, encoded)
                _add_span(values, span, profile)
                if "id" not in values:
                    values["id"] = self._id_of(*key) or _content_id(values)
                results.append(build(parser, values))
            except Invalid as error:
                results.append(Rejection(index, error.field, error.message))
            if len(results) > MAX_RECORDS and self.limited:
                check_count(len(results))

    def add_logs(self, origin: Origin, logs: Sequence[Any]) -> None:
        for index, log in enumerate(logs, self.seen):
            keys, encoded = self.encoding.columns(log.attributes)
            event = self._event(log, keys, encoded)
            if event != _INFERENCE_EVENT and event not in _CLAUDE_CODE_EVENTS:
                continue
            # The event's name is itself a mark, wherever it stood.
            layout = LAYOUTS[("event.name", *keys)]
            encoded = [b"", *encoded]
            profile = PROFILES[origin, layout, layout.shared(encoded)]
            if not (profile.is_call if event == _INFERENCE_EVENT else "model" in profile.fields or layout.count_fields):
                continue
            try:
                values = read_values(self.encoding, profile, encoded)
                _add_log(values, log, failed=profile.failed or event.endswith("api_error"))
                if "id" not in values:
                    # An inference event repeats its span. Claude Code's events share one.
                    values["id"] = (
                        event == _INFERENCE_EVENT and self._id_of(log.trace_id, log.span_id)
                    ) or _content_id(values)
                self.results.append(build(self.parser, values))
            except Invalid as error:
                self.results.append(Rejection(index, error.field, error.message))
            if self.limited:
                check_count(len(self.results))

    def finish(self) -> tuple[list[Record], list[Rejection]]:
        records: list[Record] = []
        rejected = []
        repeated = self._repeated() if self.parents else ()
        for place, result in enumerate(self.results):
            if place in repeated:
                continue
            if isinstance(result, Rejection):
                rejected.append(result)
            else:
                records += result
        return records, rejected

    def _repeated(self) -> set[int]:
        repeated = set()
        for key, below in nesting.calls_beneath(self.parents, self.places):
            outer = self.results[self.places[key]]
            found = (self.results[self.places[child]] for child in below)
            inner = [result[0] for result in found if not isinstance(result, Rejection)]
            if not inner or not (isinstance(outer, Rejection) or nesting.repeats(outer[0], inner)):
                continue
            repeated.add(self.places[key])
            if len(below) == 1 and not isinstance(outer, Rejection):
                nesting.hand_down(outer[0], inner[0])
                if inner[0].id == self._id_of(*below[0]) and outer[0].id != self._id_of(*key):
                    inner[0].id = outer[0].id
        return repeated

    def _event(self, log: Any, keys: tuple[Any, ...], encoded: Sequence[bytes]) -> Any:
        place = LAYOUTS[keys].places.get("event.name")
        named = getattr(log, "event_name", None) or (place is not None and self.encoding.value(encoded[place]))
        return named or self.encoding.value(bytes(log.body))

    def _id_of(self, trace: Any, span: Any) -> str:
        if not trace or not span:
            return ""
        text = f"{self.encoding.hex_id(trace)}-{self.encoding.hex_id(span)}"
        return text if text.isprintable() and text.strip("0-") else ""


def _add_span(values: Values, span: Any, profile: Profile) -> None:
    start, end = span.start_time_unix_nano, span.end_time_unix_nano
    if type(span) is JsonSpan:
        start, end = _nanoseconds(start), _nanoseconds(end)
    if start:
        values["timestamp"] = start / 1e9
        if end >= start:
            values["duration_ms"] = (end - start) / 1e6
        if (events := span.events) and "ttft_ms" not in values:
            first = next((event for event in events if event.name in FIRST_TOKEN_EVENTS), None)
            if first and (wait := _nanoseconds(first.time_unix_nano) - start) >= 0:
                values["ttft_ms"] = wait / 1e6
    if profile.failed or ((status := span.status) and status.code in _ERROR):
        values["kind"] = "failed"


def _add_log(values: Values, log: Any, *, failed: bool) -> None:
    """An event is written when its request ends."""
    if end := _nanoseconds(log.time_unix_nano) or _nanoseconds(log.observed_time_unix_nano):
        try:
            values["timestamp"] = end / 1e9 - float(values.get("duration_ms", 0)) / 1000
        except (TypeError, ValueError, OverflowError):
            raise Invalid("duration_ms", "must be a number") from None
    if failed:
        values["kind"] = "failed"


def _nanoseconds(given: Any) -> int:
    try:
        return int(min(int(given or 0), 1e30))
    except (TypeError, ValueError, OverflowError):
        raise Invalid("timestamp", "must be a whole number of nanoseconds since 1970") from None


def _content_id(values: Values) -> str:
    """For a record with no id of any kind. Without a time, two alike may well be two calls."""
    if "timestamp" not in values:
        return ""
    fields = ("timestamp", "duration_ms", "model", "service", "conversation")
    return xxh3_128_hexdigest(ascii([values.get(field) for field in fields]).encode())
