import json
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.otlp import names, read_json
from ingest.otlp.reader import read_export
from ingest.otlp.wire_protobuf import FLAT, PAIRWISE
from ingest.parse import Parser
from ingest.records import BUCKETS, Counters
from tests.exports import CHAT, START, TRACE, USED, as_protobuf, event, logs, span, traces

INPUT, OUTPUT = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"
READ, WRITE = "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_write.input_tokens"
CACHED = USED | {READ: 600, WRITE: 100}
BEDROCK = {"gen_ai.provider.name": "aws.bedrock"}
INFERENCE = {"openinference.span.kind": "LLM", "llm.model_name": "claude-sonnet-4-6"} | {
    f"llm.token_count.{name}": count
    for name, count in {"prompt": 1000, "completion": 50, "prompt_details.cache_read": 600}.items()
}
VERCEL = {
    "ai.operationId": "ai.streamText.doStream",
    "ai.model.provider": "anthropic.messages",
    "ai.model.id": "claude-sonnet-4-6",
    "ai.usage.inputTokens": 1000,
    "ai.usage.outputTokens": 50,
    "ai.usage.cachedInputTokens": 600,
}
ORIGINAL = {"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100}
ORIGINAL |= {"cache_creation": {"ephemeral_1h_input_tokens": 100}}
REQUEST = {"model": "claude-sonnet-4-6", "session.id": "s1", "duration_ms": "1500", "cost_usd": "0.5"} | {
    "input_tokens": "1000",
    "cache_read_tokens": "600",
    "cache_creation_tokens": "100",
    "output_tokens": "50",
}


def read(export):
    """Every encoding must agree."""
    result = read_json(json.dumps(export).encode(), UTC, "otlp")
    for encodings in (FLAT, PAIRWISE):
        encoding = encodings["logs" if "resourceLogs" in export else "traces"]
        assert read_export(encoding, encoding.parse(as_protobuf(export)), Parser(UTC, "otlp", "call")) == result
    return result


def one(export):
    (call,), rejected = read(export)
    assert not rejected
    return call


def buckets(call):
    return tuple(getattr(call, name) for name in BUCKETS)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (CACHED, (300, 600, 100, 0, 50)),
        (CACHED | {INPUT: "1000", READ: 600.0}, (300, 600, 100, 0, 50)),
        (CACHED | {INPUT: 8}, (8, 600, 100, 0, 50)),
        (CACHED | {"gen_ai.usage.total_tokens": 1750}, (1000, 600, 100, 0, 50)),
        (CACHED | {"cachewatch.input_tokens": "exclusive"}, (1000, 600, 100, 0, 50)),
        (CACHED | {"cachewatch.cache_write_long": 70}, (300, 600, 30, 70, 50)),
        (CACHED | BEDROCK, (300, 600, 100, 0, 50)),
        (CACHED | BEDROCK | {"llm.request.type": "chat"}, (1000, 600, 100, 0, 50)),
        (
            CACHED | BEDROCK | {"llm.request.type": "chat", "cachewatch.input_tokens": "inclusive"},
            (300, 600, 100, 0, 50),
        ),
        (CHAT | {"gen_ai.usage.prompt_tokens": 9, "gen_ai.usage.cache_creation_input_tokens": 7}, (2, 0, 7, 0, 0)),
        (INFERENCE, (400, 600, 0, 0, 50)),
        (INFERENCE | {"llm.provider": "aws"}, (1000, 600, 0, 0, 50)),
        (INFERENCE | {"llm.provider": "aws", "llm.token_count.total": 1050}, (400, 600, 0, 0, 50)),
        (VERCEL, (1000, 600, 0, 0, 50)),
        (VERCEL | {"ai.model.provider": "openai.chat", "ai.model.id": "gpt-4o"}, (400, 600, 0, 0, 50)),
        (
            VERCEL | {"ai.response.providerMetadata": '{"anthropic":{"cacheCreationInputTokens":9}}'},
            (1000, 600, 9, 0, 50),
        ),
        (
            VERCEL | {"ai.response.providerMetadata": json.dumps({"anthropic": {"usage": ORIGINAL}})},
            (300, 600, 0, 100, 50),
        ),
        (VERCEL | {"ai.response.providerMetadata": '{"anthro'}, (1000, 600, 0, 0, 50)),
        (VERCEL | {"ai.usage.inputTokenDetails.cacheWriteTokens": 100}, (300, 600, 100, 0, 50)),
        (VERCEL | {"ai.usage.inputTokenDetails.cacheReadTokens": 600}, (400, 600, 0, 0, 50)),
        (VERCEL | CACHED, (300, 600, 100, 0, 50)),
    ],
)
def test_each_convention_is_counted_its_own_way(attributes, expected):
    assert buckets(one(traces(span(attributes)))) == expected


@pytest.mark.parametrize(("library", "uncached"), [("bedrock", 1000), ("langchain", 300)])
def test_the_scope_tells_whether_bedrock_input_holds_the_cache(library, uncached):
    assert one(traces(span(CACHED | BEDROCK), scope=f"opentelemetry.instrumentation.{library}")).uncached == uncached


def test_a_span_without_cache_counters_is_unreported():
    assert one(traces(span(USED))).counters == Counters.NONE


def test_fields_come_from_the_span_then_the_resource():
    resource = {"service.name": "shop", "service.version": 12, "deployment.environment": "production"}
    resource |= {"cachewatch.tenant": "all", "cachewatch.prompt": "any", "cachewatch.cache_ttl": "3600"}
    own = {"cachewatch.prompt": "chat", "session.id": 81, "gen_ai.response.model": "", "gen_ai.prompt": "secret"}
    own |= {"cachewatch.fingerprint.messages": ["a", "b"], "gen_ai.response.time_to_first_chunk": 0.25}
    call = one(traces(span(USED | own), resource=resource))
    assert (call.service, call.release, call.environment, call.tenant) == ("shop", "12", "production", "all")
    assert (call.prompt, call.conversation, call.cache_ttl, call.message_hashes) == ("chat", "81", 3600, "a b")
    assert (call.at, call.duration_ms, call.ttft_ms, call.model) == (START // 1000, 2000, 250, "claude-sonnet-4-6")
    assert "secret" not in repr(call)


def test_the_id_is_the_responses_or_else_the_spans():
    calls, _ = read(traces(span(USED | {"gen_ai.response.id": "msg_1"}), span(USED, 2, traceId=TRACE.upper())))
    assert [call.id for call in calls] == ["msg_1", f"{TRACE}-0000000000000002"]


def test_the_first_chunk_event_times_the_first_token():
    events = [{"name": "First Token Stream Event", "timeUnixNano": str(START + 4 * 10**8)}]
    assert one(traces(span(INFERENCE, events=events))).ttft_ms == 400


def test_errors_and_embeddings_have_their_kinds():
    embedding = {"ai.operationId": "ai.embed.doEmbed", "ai.model.id": "text-embedding-3-small", "ai.usage.tokens": 7}
    calls, _ = read(traces(span(CHAT, status={"code": 2}), span(USED | {"error.type": "429"}, 2), span(embedding, 3)))
    assert [(call.kind, call.uncached) for call in calls] == [("failed", 0), ("failed", 1000), ("embedding", 7)]


@pytest.mark.parametrize(
    "attributes",
    [
        {"http.route": "/chat"},
        USED | {"gen_ai.operation.name": "invoke_agent"},
        USED | {"cachewatch.count": False},
        INFERENCE | {"openinference.span.kind": "CHAIN"},
        VERCEL | {"ai.operationId": "ai.streamText"},
        VERCEL | {"ai.operationId": "ai.embed"},
    ],
)
def test_a_span_that_is_no_call_is_passed_over_even_without_its_children(attributes):
    assert read(traces(span(attributes))) == ([], [])


def test_two_instrumentations_of_one_call_count_once_with_all_that_either_knew():
    outer = CACHED | {"cachewatch.prompt": "chat", "gen_ai.response.id": "msg_1"}
    call = one(traces(span(INFERENCE, 3, parent=2), span({}, 2, parent=1), span(outer, 1)))
    assert (call.id, call.prompt, buckets(call)) == ("msg_1", "chat", (300, 600, 100, 0, 50))


def test_three_wrappers_hand_their_labels_down_in_any_order():
    spans = [span(USED | {"cachewatch.prompt": "chat"}), span(USED, 2, parent=1), span(USED, 3, parent=2)]
    assert one(traces(*spans)).prompt == one(traces(*reversed(spans))).prompt == "chat"


def test_a_parent_counts_only_if_its_usage_is_its_own():
    children = span(USED, 2, parent=1), span(USED, 3, parent=1)
    assert len(read(traces(span(USED | {INPUT: 2000, OUTPUT: 100}), *children))[0]) == 2
    assert len(read(traces(span(USED | {INPUT: 77, OUTPUT: 7}), *children))[0]) == 3


def test_spans_that_are_each_others_parents_lose_no_call():
    assert read(traces(span(USED, 1, parent=2), span(USED, 2, parent=1), span({}, 3, parent=3)))[0]


@pytest.mark.parametrize(
    ("attributes", "field"),
    [
        (CHAT, "usage"),
        (USED | {INPUT: -1}, "usage.prompt_tokens"),
        (USED | {"cachewatch.prompt": "x" * 201}, "prompt"),
        (USED | {"session.id": "a\0b"}, "conversation"),
        (USED | {"cachewatch.input_tokens": "both"}, "cachewatch.input_tokens"),
    ],
)
def test_a_bad_span_takes_no_other_with_it(attributes, field):
    calls, (rejection,) = read(traces(span({}, 3), span(attributes), span(USED, 2)))
    assert (len(calls), rejection.index, rejection.field) == (1, 1, field)


def test_half_an_emoji_in_a_prompt_spoils_nothing():
    calls, _ = read_json(json.dumps(traces(span(USED | {"ai.prompt": "😀\ud83d"}))).encode(), UTC, "otlp")
    assert len(calls) == 1


@pytest.mark.parametrize("named", [{"event.name": "api_request"}, {}])
def test_a_claude_code_request_starts_before_its_event_and_has_no_bill(named):
    request = event(REQUEST | named, body={"stringValue": "claude_code.api_request"})
    call = one(logs(event({"event.name": "user_prompt"}), request, resource={"service.version": "2.1.0"}))
    assert (buckets(call), call.at, call.billed_usd) == ((1000, 600, 100, 0, 50), START // 1000 - 1_500_000, None)
    assert (call.conversation, call.release, bool(call.id)) == ("s1", "2.1.0", True)


def test_claude_codes_subagents_and_errors_are_told_apart():
    subagent = REQUEST | {"event.name": "api_request", "query_source": "agent:explore", "request_id": "req_1"}
    calls, _ = read(logs(event(subagent), event({"event.name": "api_error", "model": "claude-sonnet-4-6"})))
    assert (calls[0].id, calls[0].conversation, calls[1].kind) == ("req_1", "s1/agent:explore", "failed")


KEYS = sorted(
    {
        key
        for table in (names.PER_CALL, names.LABELS, names.HINTS, names.COUNTS)
        for keys in table.values()
        for key in keys
    }
)
SCALARS = st.text(max_size=4) | st.integers(-5, 2**62) | st.floats(-1, 1e300) | st.booleans()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS), SCALARS | st.lists(SCALARS, max_size=2), max_size=3))
def test_no_attribute_can_spoil_the_span_beside_it(attributes):
    calls, _ = read_json(json.dumps(traces(span(USED | attributes), span(USED, 2))).encode(), UTC, "otlp")
    assert buckets(calls[-1]) == (1000, 0, 0, 0, 50)
