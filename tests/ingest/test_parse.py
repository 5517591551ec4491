import json
from zoneinfo import ZoneInfo

import pytest

from ingest.errors import Invalid
from ingest.parse import Parser
from ingest.records import DAY, SECOND

NOW = 1_780_000_000 * SECOND
NOON = 1_767_268_800 * SECOND  # 2026-01-01T12:00:00Z
CALL = {"model": "claude-sonnet-4-6", "tokens": {"uncached": 7}}


@pytest.fixture(params=["json", "values"])
def parse(request):
    """Both ways in must agree."""
    parser = Parser(ZoneInfo("Europe/Berlin"), "api", now=NOW)

    def parse(**fields):
        sent = CALL | fields
        (record,) = parser.from_json(json.dumps(sent).encode()) if request.param == "json" else parser.from_values(sent)
        return record

    return parse


def test_every_field_is_kept(parse):
    names = "id provider environment service prompt prompt_version release route tool tenant cache_scope region"
    fields = {name: f"é {name}" for name in [*names.split(), "conversation", "task", "miss_reason"]}
    fields |= {"kind": "keepalive", "task_outcome": "failed", "service_tier": "flex"}
    fields |= {"cache_ttl": 300, "ttft_ms": 1.5, "duration_ms": 9}
    call = parse(**fields, cost_usd=0.25, fingerprint={"tools": "t", "system": "s", "settings": "o"})
    assert {name: getattr(call, name) for name in fields} == fields
    assert (call.billed_usd, call.tools_hash, call.system_hash, call.settings_hash) == (0.25, "t", "s", "o")


def test_null_is_absent_and_unknown_fields_are_ignored(parse):
    nulls = dict.fromkeys(["id", "timestamp", "usage", "prompt", "kind", "fingerprint", "cost_usd"])
    assert parse(**nulls, type="message", content="\ud800\0", score=float("nan")) == parse()
    assert (parse().at, parse().timed) == (NOW, False)


def test_numbers_serve_as_names_and_text_as_counts(parse):
    call = parse(id=7, release=1.5, fingerprint={"messages": [1, 2]}, tokens={"uncached": "12", "output": 3.0})
    assert (call.id, call.release, call.message_hashes, call.uncached, call.output) == ("7", "1.5", "1 2", 12, 3)


def test_only_the_last_message_hashes_are_kept(parse):
    hashes = [f"h{number}" for number in range(100)]
    assert parse(fingerprint={"messages": hashes}).message_hashes.split() == hashes[-32:]


@pytest.mark.parametrize(
    "timestamp",
    [
        "2026-01-01T12:00:00.25Z",
        "2026-01-01t12:00:00.250000000z",
        "2026-01-01T07:00:00.250-05:00",
        "2026-01-01 13:00:00.250",
        1767268800.25,
        1767268800250,
        "1767268800250",
    ],
)
def test_each_spelling_of_a_time_agrees(parse, timestamp):
    assert parse(timestamp=timestamp).at == NOON + 250_000


@pytest.mark.parametrize(
    ("diagnosis", "reason"),
    [
        ({"type": "tools_changed", "cache_missed_input_tokens": 9}, "tools_changed"),
        ({"cache_miss_reason": {"type": "system_changed"}}, "system_changed"),
        ({"cache_miss_reason": None}, ""),
        ({"type": "cache_miss", "reason": "input_changed"}, "input_changed"),
        ({"type": "cache_hit"}, ""),
    ],
)
def test_a_providers_diagnosis_gives_the_miss_reason(parse, diagnosis, reason):
    assert parse(miss_reason=diagnosis).miss_reason == reason


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4-6", "anthropic"),
        ("anthropic/claude-sonnet-4-6", "anthropic"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "bedrock"),
        ("claude-sonnet-4-5@20250929", "vertex"),
        ("GPT-4o", "openai"),
        ("o3-mini", "openai"),
        ("azure/gpt-4o", "azure"),
        ("models/gemini-2.5-pro", "google"),
        ("grok-4", "xai"),
        ("deepseek-chat", "deepseek"),
        ("codestral-latest", "mistral"),
        ("gpt-oss-120b", ""),
    ],
)
def test_a_missing_provider_is_inferred_and_the_model_kept(parse, model, provider):
    assert (parse(model=model).provider, parse(model=model).model) == (provider, model)


def test_a_failed_call_may_have_empty_usage(parse):
    assert parse(kind="failed", tokens=None, usage={}).uncached == 0


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"model": ""}, "model", "is required"),
        ({"tokens": None}, "usage", "is required"),
        ({"tokens": {"input": 5}}, "tokens", "uncached"),
        ({"tokens": None, "usage": {"words": 5}}, "usage", "known shape"),
        ({"tokens": {"output": 10**9 + 1}}, "tokens.output", "limit of 1,000,000,000"),
        ({"tokens": {"output": 10**30}}, "tokens.output", "limit of 1,000,000,000"),
        ({"tokens": {"output": 1.5}}, "tokens.output", "whole number"),
        ({"tokens": {"output": True}}, "tokens.output", "whole number"),
        ({"usage": {"input_tokens": -1}}, "usage.input_tokens", "0 or more"),
        ({"tokens": None, "usage": {"promptTokenCount": 10**9, "toolUsePromptTokenCount": 1}}, "usage", "limit"),
        ({"cost_usd": 1e7}, "cost_usd", "limit of 1,000,000"),
        ({"cost_usd": "nan"}, "cost_usd", "number"),
        ({"prompt": "x" * 201}, "prompt", "limit of 200 characters"),
        ({"prompt": ["x"]}, "prompt", "must be text, not an array"),
        ({"fingerprint": {"tools": "\0"}}, "fingerprint.tools", "NUL"),
        ({"kind": "odd"}, "kind", "keepalive"),
        ({"timestamp": "yesterday"}, "timestamp", "RFC 3339"),
        ({"timestamp": 0}, "timestamp", "before 2020"),
        ({"timestamp": (NOW + DAY) // SECOND + 1}, "timestamp", "a day ahead"),
        ({"type": "task", "outcome": "completed"}, "task", "is required"),
        ({"type": "task", "task": "t", "outcome": "done"}, "outcome", "completed or failed"),
        ({"type": "deploy", "prompt": "p"}, "release", "is required"),
        ({"type": "deploy", "release": "r", "url": "javascript:alert(1)"}, "url", "https://"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(parse, fields, field, words):
    with pytest.raises(Invalid, match=words) as refusal:
        parse(**fields)
    assert refusal.value.field == field


def test_a_deploy_is_not_held_to_a_calls_fields(parse):
    deploy = parse(type="deploy", prompt="p", prompt_version=2, tokens="many", url="https://example.com/pull/1")
    assert (deploy.prompt_version, deploy.url) == ("2", "https://example.com/pull/1")
