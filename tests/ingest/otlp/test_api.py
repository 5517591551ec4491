import gzip
import json

import pytest
from django.db import OperationalError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from ingest import rejections
from ingest.keys import create_key
from tests.exports import CHAT, USED, as_protobuf, event, logs, span, traces
from tests.snippets import Reader, snippets

PROTOBUF, JSON = "application/x-protobuf", "application/json"


@pytest.fixture
def export(client, project):
    key = create_key(project, "ingest")

    def export(body, content_type=PROTOBUF, to="traces", key=key):
        if isinstance(body, dict):
            body = as_protobuf(body) if content_type == PROTOBUF else json.dumps(body).encode()
        return client.generic("POST", f"/v1/{to}", body, content_type, headers={"Authorization": f"Bearer {key}"})

    return export


def test_success_is_an_empty_message_in_the_requests_encoding(export, stored_calls):
    answers = export(gzip.compress(as_protobuf(traces(span(USED))))), export(traces(span(USED)), JSON)
    assert [(each.status_code, each["Content-Type"], each.content) for each in answers] == [
        (200, PROTOBUF, b""),
        (200, JSON, b"{}"),
    ]
    first, second = stored_calls()
    assert first == second and first.source == "otlp"


def test_a_refused_span_is_a_partial_success_and_is_noted(export, project, stored_calls):
    answer = export(traces(span(USED), span(CHAT, 2)))
    partly = ExportTraceServiceResponse.FromString(answer.content).partial_success
    assert (answer.status_code, partly.rejected_spans, len(stored_calls())) == (200, 1, 1)
    assert partly.error_message.startswith("Span 1: usage is missing")
    assert [(each.source, each.field) for each in rejections.lately(project)] == [("otlp", "usage")]


def test_logs_have_a_reply_of_their_own(export):
    answer = export(logs(event({"event.name": "api_request", "input_tokens": 1})), JSON, "logs")
    assert answer.json()["partialSuccess"]["rejectedLogRecords"] == "1"


def test_an_attribute_without_a_value_shifts_no_other(export, stored_calls):
    export(traces(span({"empty": None} | USED)))
    assert [(call.uncached, call.output) for call in stored_calls()] == [(1000, 50)]


def test_errors_are_status_messages(export, project):
    broken, unknown = export(b"\xff\xff"), export(b"x", key="wrong")
    assert (broken.status_code, Status.FromString(broken.content).code) == (400, 3)
    assert (unknown.status_code, Status.FromString(unknown.content).code) == (401, 16)
    assert "not an OTLP/JSON export" in export(b"[", JSON).json()["message"]
    assert export(b"x", "text/plain").status_code == 415
    assert len(rejections.lately(project)) == 3


def test_a_database_fault_asks_for_a_retry(export, monkeypatch):
    def fail(*_, **__):
        raise OperationalError("locked")

    monkeypatch.setattr("ingest.api.store", fail)
    answer = export(traces(span(USED)))
    assert (answer.status_code, answer["Retry-After"], Status.FromString(answer.content).code) == (503, "5", 14)


def test_only_calls_count_toward_the_limit_on_records(export, monkeypatch):
    monkeypatch.setattr("ingest.body.MAX_RECORDS", 2)
    monkeypatch.setattr("ingest.otlp.reader.MAX_RECORDS", 2)
    assert export(traces(*[span({})] * 5, span(USED))).status_code == 200
    assert export(traces(*[span(USED)] * 3)).status_code == 413


@pytest.mark.any_database
def test_the_real_exporter_works_as_the_manual_says(server):
    reader = Reader(server)
    variables, claude_code = snippets("opentelemetry.md", "sh")
    (program,) = snippets("opentelemetry.md", "python")
    (reader.folder / "app.py").write_text(program.code)
    done = reader.run(
        variables, after=claude_code.code + "python app.py; OTEL_EXPORTER_OTLP_COMPRESSION=gzip python app.py"
    )
    totals = reader.summary()["totals"]
    assert (totals["calls"], totals["tokens"]["uncached"], done.stderr) == (2, 2 * 47, "")
