import copy
import gzip
import json
import random

import pytest
from django.db import connection
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema

from ingest import urls

CALL = {"model": "gpt-4o", "usage": {"prompt_tokens": 100, "completion_tokens": 5}}
ONE, TWO = (json.dumps(CALL | {"id": name}).encode() for name in "ab")
DEEP = b"[" * 100_000 + b"]" * 100_000


def with_field(field):
    return json.dumps(CALL).encode()[:-1] + b", " + field + b"}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("body", "ids"),
    [
        (ONE, "a"),
        (json.dumps(CALL | {"id": "a"}, indent=2).encode(), "a"),
        (b'{"id": "a", "model": "m", "tokens":\n{"output": 1}\n}', "a"),
        (b"[%s, %s]" % (ONE, TWO), "ab"),
        (b"%s\n%s" % (ONE, TWO), "ab"),
        (b"\xef\xbb\xbf%s\r\n\r\n  %s\r\n" % (ONE, TWO), "ab"),
        (b"[ ]", ""),
    ],
    ids=["object", "indented", "wrapped", "array", "lines", "untidy lines", "empty array"],
)
def test_every_body_form_is_stored(post, stored_calls, body, ids, pack):
    answer = post(pack(body))
    assert (answer.status_code, answer.json()) == (200, {"accepted": len(ids), "duplicates": 0, "rejected": []})
    assert [call.id for call in stored_calls()] == list(ids)


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain", ""])
def test_content_type_and_accept_do_not_matter(post, kind):
    assert post(CALL, content_type=kind, Accept="text/html").json()["accepted"] == 1


def test_a_retry_is_a_duplicate(post):
    post(ONE)
    assert post(b"%s\n%s" % (ONE, TWO)).json() == {"accepted": 1, "duplicates": 1, "rejected": []}


@pytest.mark.parametrize("frame", [b"[%s,%s,%s]", b"%s\n%s\n%s"])
@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (with_field(b'"tokens": {"output": -1}'), "tokens.output"),
        (with_field(b'"cost_usd": NaN'), "cost_usd"),
        (with_field(b'"ttft_ms": 1e999'), "ttft_ms"),
        (with_field(b'"prompt": "a\\u0000"'), "prompt"),
        (with_field(b'"prompt": "a\\ud800"'), "prompt"),
        (with_field(b'"prompt": "caf\xe9"'), "prompt"),
        (with_field(b'"prompt": "a\x00"'), ""),
        (with_field(b'"cache_ttl": ' + b"9" * 5000), ""),
        (b"7", ""),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_bad_record_takes_nothing_with_it(post, stored_calls, frame, bad, field):
    answer = post(frame % (ONE, bad, TWO))
    assert answer.status_code == 207
    assert [(fault["index"], fault["field"]) for fault in answer.json()["rejected"]] == [(1, field)]
    assert [call.id for call in stored_calls()] == ["a", "b"]


@pytest.mark.parametrize("first", [ONE[:20], b"[1, 2]", b"[INFO] starting"])
def test_a_broken_first_line_spares_the_others(post, first):
    answer = post(first + b"\n" + TWO)
    assert (answer.status_code, answer.json()["accepted"]) == (207, 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"{}", "model is required"),
        (b"model=gpt-4o", "not valid JSON"),
        (b"[%s,%s" % (ONE, TWO), "not valid JSON"),
        (b"[\n%s,\n%s\n" % (ONE, TWO), "not valid JSON"),
        (gzip.compress(ONE)[:-12], "not valid gzip"),
        (DEEP, "nested too deeply"),
        (with_field(b'"extra": ' + DEEP), "nested too deeply"),
    ],
    ids=["empty", "no model", "form", "cut array", "cut array of lines", "cut gzip", "deep array", "deep field"],
)
def test_a_body_with_nothing_usable_is_a_400_that_names_the_cause(post, stored_calls, body, cause):
    answer = post(body)
    assert answer.status_code == 400
    assert cause in answer.json()["rejected"][0]["message"]
    assert stored_calls() == []


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: b"\n".join([ONE] * 10_001), "10,000 records"),
        (lambda: b"[" + b",".join([ONE] * 10_001) + b"]", "10,000 records"),
        (lambda: b"[" + b"0," * 2_000_000 + b"0]", "10,000 records"),
        (lambda: b"[" + b"0," * 5_000_000 + b"0]", "3,000,000 fields"),
        (lambda: ONE + b" " * 20 * 2**20, "20 MB"),
        (lambda: gzip.compress(b" " * 2**20) * 2000, "20 MB"),
    ],
)
def test_past_a_limit_is_a_413_that_names_it(post, stored_calls, make, limit):
    answer = post(make())
    assert answer.status_code == 413
    assert limit in answer.json()["detail"]
    assert stored_calls() == []


def test_ten_thousand_calls_without_ids_all_count(post):
    assert post([CALL] * 10_000).json()["accepted"] == 10_000


def test_another_compression_is_named(post):
    answer = post(b"\x28\xb5\x2f\xfd", **{"Content-Encoding": "zstd"})
    assert (answer.status_code, answer.json()) == (415, {"detail": "The body may be plain or gzip, not zstd."})


def test_task_ends_and_deploys_are_stored(post, project):
    assert post({"task": 4410, "outcome": "completed"}, to="tasks").status_code == 200
    assert post({"type": "deploy", "release": "r1", "description": "Café ☕"}, to="deploys").status_code == 200
    assert list(project.task_ends.values_list("task", "outcome")) == [("4410", "completed")]
    assert list(project.deploys.values_list("release", "description")) == [("r1", "Café ☕")]


def test_a_record_at_the_wrong_endpoint_is_pointed_to_the_right_one(post):
    assert "/api/v1/deploys" in post({"type": "deploy", "release": "r1"}).json()["rejected"][0]["message"]


def test_a_time_without_an_offset_is_in_the_projects_zone(post, project, stored_calls):
    project.time_zone = "Asia/Tokyo"
    project.save()
    post([CALL | {"timestamp": "2025-01-01T09:00:00"}, CALL | {"timestamp": "2025-01-01T00:00:00Z"}])
    assert len({call.at for call in stored_calls()}) == 1


@pytest.mark.django_db(transaction=True)
def test_a_database_that_refuses_the_write_is_a_503_and_the_retry_is_new(post):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE ingest_batch RENAME TO away")
        answer = post(ONE)
        cursor.execute("ALTER TABLE away RENAME TO ingest_batch")
    assert (answer.status_code, answer["Retry-After"]) == (503, "5")
    assert post(ONE).json()["accepted"] == 1


def test_the_endpoints_are_described_in_valid_openapi():
    schema = SchemaGenerator(patterns=urls.urlpatterns).get_schema(public=True)
    validate_schema(schema)
    operation = schema["paths"]["/api/v1/calls"]["post"]
    record = operation["requestBody"]["content"]["application/json"]["schema"]["oneOf"][0]
    assert record["properties"]["prompt"]["maxLength"] == 200
    assert operation["security"] == [{"key": []}]


ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    2**63,
    10**400,
    1e308,
    float("nan"),
    float("inf"),
    "",
    " ",
    "nan",
    "1e999",
    "\0",
    "\ud800",
]
ODD += ["é" * 201, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59", "deploy", [], [[]], [None], {}, {"\udc00": {}}]
COUNTS = {"input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 3}, "service_tier": "batch"}
FULL = {
    "calls": {
        **dict.fromkeys(["id", "type", "model", "provider", "prompt", "tenant", "task", "service_tier"], "x"),
        **{"timestamp": 1750000000, "kind": "normal", "task_outcome": "failed", "cache_ttl": 5, "ttft_ms": 1},
        "fingerprint": {"tools": "t", "messages": ["m"]},
        "miss_reason": {"cache_miss_reason": {"type": "tools_changed"}},
        "usage": COUNTS
        | {"cost": 1, "is_byok": False, "cost_in_usd_ticks": 5, "trafficType": 1, "inference_geo": "us"}
        | {"iterations": [COUNTS | {"type": "advisor_message", "model": "y"}, COUNTS | {"type": "compaction"}]},
    },
    "tasks": {"type": "task", "task": "t", "outcome": "failed", "timestamp": "2025-06-01T00:00:00"},
    "deploys": {"release": "r", "url": "https://example.com", "description": "d", "timestamp": 1750000000},
}


def spoil(value, chance):
    if chance.random() < 0.04:
        return copy.deepcopy(chance.choice(ODD))
    if isinstance(value, dict):
        return {name: spoil(part, chance) for name, part in value.items()}
    return [spoil(part, chance) for part in value] if isinstance(value, list) else value


@pytest.mark.parametrize("to", FULL)
def test_no_value_in_any_field_causes_a_500_or_costs_a_good_record(post, to):
    chance = random.Random(1)
    records = [record for _ in range(2000) for record in (spoil(FULL[to], chance), FULL[to])]
    answer = post(records, to=to)
    assert answer.status_code == 207
    assert all(fault["index"] % 2 == 0 and fault["message"] for fault in answer.json()["rejected"])


@pytest.mark.parametrize("to", FULL)
def test_no_damage_to_the_bytes_causes_a_500(post, to):
    chance = random.Random(2)
    record = json.dumps(FULL[to]).encode()
    forms = [record, b"[%s,%s]" % (record, record), record + b"\n" + record, gzip.compress(record, mtime=0)]
    for _ in range(120):
        body = bytearray(chance.choice(forms))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(body))
            body[at : at + chance.randint(0, 3)] = [chance.choice(b'{}[]",:\\\n\x00\xff\xed-e9')]
        assert post(bytes(body), to=to).status_code in (200, 207, 400)
