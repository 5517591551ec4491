"""No input makes a reader raise, and nothing that a reader accepts stalls the analysis or breaks a page.

FUZZ_SEED and FUZZ_ROUNDS give another or a longer run.
"""

import csv
import gzip
import io
import json
import os
from collections import Counter
from contextlib import suppress
from random import Random
from urllib.parse import quote

import pytest
from google.protobuf.json_format import ParseError

from analysis import pipeline
from ingest.keys import create_key
from ingest.store import store
from tests.exports import USED, as_protobuf, event, logs, span, traces
from tests.faults.mutating import NUMBERS, TEXTS, damaged, variant
from tests.faults.sending import batches
from tests.feeding import feed
from tests.ingest import test_frameworks, test_usage
from tests.ingest.files import reading, test_bedrock_log, test_claude_code, test_codex, test_responses
from tests.ingest.otlp import test_reader

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
AT = 1_760_000_000
LABELS = ("environment", "service", "prompt", "prompt_version", "release", "route", "tool", "tenant", "cache_scope")
CALL = dict.fromkeys((*LABELS, "conversation", "task", "region", "service_tier", "miss_reason"), "a") | {
    "timestamp": AT,
    "provider": "anthropic",
    "model": "claude-sonnet-4-6",
    "kind": "normal",
    "tokens": {"uncached": 10, "cache_read": 5000, "cache_write": 100, "cache_write_long": 10, "output": 5},
    "fingerprint": {"tools": "t", "system": "s", "settings": "x", "messages": ["a", "b"]},
    "task_outcome": "completed",
    "cache_ttl": 300,
    "ttft_ms": 200.5,
    "duration_ms": 900,
    "cost_usd": 0.01,
}
USAGES = [{"timestamp": AT, "model": "gpt-5", "usage": usage} for usage, _ in test_usage.SHAPES.values()]
TASK = {"type": "task", "timestamp": AT + 9, "task": "a", "outcome": "failed"}
DEPLOY = dict.fromkeys(LABELS[:5], "a") | {"type": "deploy", "timestamp": AT - 9, "description": "d", "url": "http://a"}
KINDS_OF_SPAN = (test_reader.CACHED, test_reader.INFERENCE, test_reader.VERCEL)
TRACES = [
    traces(span(USED, number * 2), span(kind, number * 2 + 1, number * 2), resource={"service.name": "a"})
    for number, kind in enumerate(KINDS_OF_SPAN, 1)
]
LOGS = [
    logs(event(test_reader.REQUEST | {"event.name": "api_request"})),
    logs(event(USED, eventName="gen_ai.client.inference.operation.details")),
]
RECORDS = {
    "calls": [CALL] * len(USAGES) + USAGES,
    "tasks": [TASK],
    "deploys": [DEPLOY],
    "litellm": [test_frameworks.PAYLOAD | {"request_tags": ["prompt:a"]}],
}
FILES = [
    [CALL, TASK, DEPLOY, *USAGES[:3]],
    [*TRACES, *LOGS],
    [
        test_bedrock_log.LOG,
        test_bedrock_log.LOG | {"output": {"outputBodyJson": [{"message": test_responses.MESSAGE}]}},
    ],
    [
        test_claude_code.line("user", 1),
        test_claude_code.answer("a", 5, parentUuid="u1"),
        test_claude_code.answer("b", 9, isSidechain=True, agentId="x"),
    ],
    [
        test_codex.line("session_meta", 0, id="f", forked_from_id="p"),
        *test_codex.opening(1),
        test_codex.count(6, 1),
        test_codex.line("token_usage_record", 8, usage=test_codex.usage(), response_id="r"),
    ],
    [test_responses.CHAT, test_responses.MESSAGE, {"custom_id": "a", "response": {"body": test_responses.CHAT}}],
]
TABLE = [
    ["timestamp", "model", "prompt", "input_tokens", "cached_tokens", "cost_usd", "ttft_ms", "usage"],
    ["2025-06-15 16:00", "gpt-5", "a", 1000, 600, "$0.50", 200, ""],
    ["15/06/2025 4:00 PM", "gpt-5", "a", "1,000", 0, 0.5, "", ""],
    [AT, "gpt-5", "a", "", "", "", "", '{"input_tokens": 4}'],
]


@pytest.fixture
def rng():
    return Random(os.environ.get("FUZZ_SEED", "0"))


@pytest.fixture
def post(client, project):
    headers = {"Authorization": f"Bearer {create_key(project, 'ingest')}"}
    return lambda path, body, kind="json": client.generic("POST", path, body, f"application/{kind}", headers=headers)


@pytest.fixture
def check_the_project_works(client, project, admin_user):
    def check():
        pipeline.catch_up(project)
        assert not pipeline.with_pending_work().exists()
        headers = {"Authorization": f"Bearer {create_key(project, 'read')}"}
        assert client.get("/api/v1/summary?group_by=prompt", headers=headers).json()["totals"]["calls"]
        client.force_login(admin_user)
        for page in ("", "deploys", "advice", "prompts", "tasks"):
            assert client.get(f"/p/{project.slug}/{page}?range=all").status_code == 200

    return check


def laid_out(rng, records):
    lines = "\n".join(map(json.dumps, records))
    return rng.choice([lines, lines, json.dumps(records), json.dumps(records, indent=1)]).encode()


def roughed_up(rng, data):
    data = damaged(rng, data) if rng.random() < 0.3 else data
    if rng.random() < 0.1:
        data = rng.choice([packed := gzip.compress(data, mtime=0), damaged(rng, packed)])
    return data


def test_posted_records(rng, post, check_the_project_works):
    answers = Counter()
    for _ in range(ROUNDS):
        to = rng.choice(["calls", "calls", *RECORDS])
        records = [variant(rng, rng.choice(RECORDS[to])) for _ in range(rng.choice([1, 30]))]
        answers[post(f"/api/v1/{to}", roughed_up(rng, laid_out(rng, records))).status_code] += 1
    assert set(answers) == {200, 207, 400}
    check_the_project_works()


def test_odd_records_amid_traffic_that_has_a_finding(rng, post, project, check_the_project_works):
    for to, records in batches():
        odd = [variant(rng, record | {"id": None}) for record in records if rng.random() < 0.05]
        assert post(f"/api/v1/{to}", laid_out(rng, records + odd)).status_code in (200, 207)
    check_the_project_works()
    assert project.findings.exists()


def test_otlp_on_both_wires(rng, post, check_the_project_works):
    answers = Counter()
    for _ in range(ROUNDS * 2):
        path, exports = rng.choice([("/v1/traces", TRACES), ("/v1/logs", LOGS)])
        export = variant(rng, good := rng.choice(exports))
        answers["json", post(path, roughed_up(rng, json.dumps(export).encode())).status_code] += 1
        body = damaged(rng, as_protobuf(good))
        with suppress(ParseError, ValueError, TypeError):  # protobuf cannot hold every variant
            body = roughed_up(rng, as_protobuf(export))
        answers["protobuf", post(path, body, "x-protobuf").status_code] += 1
    # The test client gives an empty body no content type.
    assert {status for _, status in answers} <= {200, 400, 415}
    assert all(answers[wire, status] for wire in ("json", "protobuf") for status in (200, 400))
    check_the_project_works()


def test_parameters_of_the_read_api(rng, client, project):
    feed(project, [CALL, TASK, DEPLOY])
    headers = {"Authorization": f"Bearer {create_key(project, 'read')}"}
    odd = [quote(str(value), safe="", errors="surrogatepass") for value in (*NUMBERS, *TEXTS, "9999-12-31")]
    answers = Counter()
    for _ in range(ROUNDS):
        path = rng.choice(["summary", "series", "findings", "advice", f"deploys/{rng.choice([*odd, 'a'])}/verdict"])
        names = rng.sample(["from", "to", "prompt", "service"], rng.randint(0, 2))
        query = "&".join(f"{name}={rng.choice(odd)}" for name in names)
        answer = client.get(f"/api/v1/{path}?{query}", headers=headers)
        assert answer.status_code in (200, 400, 404), (path, query)
        answers[answer.status_code] += 1
    assert answers[200] and answers[400]


def as_table(rng, rows):
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t")).writerows(row if isinstance(row, list) else [row] for row in rows)
    return text.getvalue().encode(errors="surrogatepass")


def test_files_of_every_format(rng, tmp_path, project, check_the_project_works):
    sources, faults = set(), 0
    for _ in range(ROUNDS * 4):
        good = rng.choice([*FILES, TABLE, TABLE])
        entries = [variant(rng, entry) if rng.random() < 0.5 else entry for entry in good]
        (tmp_path / "file").write_bytes(roughed_up(rng, (as_table if good is TABLE else laid_out)(rng, entries)))
        records, rejected = reading.read(tmp_path / "file")
        store(project, records)
        sources |= {getattr(record, "source", "file") for record in records}
        faults += len(rejected)
    assert faults and sources == {"file", "otlp-file", "bedrock-log", "claude-code", "codex"}
    check_the_project_works()
