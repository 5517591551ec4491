import json

import pytest

from ingest import rejections
from ingest.records import BUCKETS
from tests.snippets import Reader, snippets

USAGE = {
    "prompt_tokens": 25050,
    "completion_tokens": 300,
    "cache_read_input_tokens": 20000,
    "cache_creation_input_tokens": 5000,
    "prompt_tokens_details": {
        "cached_tokens": 20000,
        "cache_creation_token_details": {"ephemeral_1h_input_tokens": 4000},
    },
}
PAYLOAD = {
    "id": "chatcmpl-1",
    "call_type": "acompletion",
    "status": "success",
    "model": "claude-sonnet-4-6",
    "custom_llm_provider": "anthropic",
    "startTime": 1760000000.0,
    "completionStartTime": 1760000000.5,
    "endTime": 1760000002.0,
    "stream": True,
    "response_cost": 9.0,
    "messages": [{"role": "user", "content": "secret"}],
    "metadata": {"usage_object": USAGE, "user_api_key_alias": "shop"},
}


@pytest.mark.parametrize(
    "place",
    [{}, {"metadata": None, "hidden_params": {"usage_object": USAGE}}, {"metadata": {}, "response": {"usage": USAGE}}],
)
def test_usage_is_found_wherever_it_stands(post, stored_calls, place):
    assert post([PAYLOAD | place], "litellm").json()["accepted"] == 1
    (call,) = stored_calls()
    assert [getattr(call, name) for name in BUCKETS] == [50, 20000, 1000, 4000, 300]
    assert (call.source, call.at, call.ttft_ms, call.duration_ms) == ("litellm", 1760000000 * 10**6, 500, 2000)
    assert call.billed_usd is None and "secret" not in repr(call)


def test_labels_come_from_tags_and_our_own_metadata(post, stored_calls):
    asked = {"prompt": "secret", "cachewatch": {"release": "b", "task": 7}}
    metadata = PAYLOAD["metadata"] | {"requester_metadata": asked}
    post(PAYLOAD | {"metadata": metadata, "request_tags": ["prompt:chat", "release:a", "User-Agent: x"]}, "litellm")
    (call,) = stored_calls()
    assert (call.prompt, call.release, call.task, call.service) == ("chat", "b", "7", "shop")


def test_response_cache_hits_and_tool_calls_are_not_calls(post):
    answer = post([PAYLOAD | {"cache_hit": True}, {"call_type": "call_mcp_tool"}], "litellm")
    assert (answer.status_code, answer.json()) == (200, {"accepted": 0, "duplicates": 0, "rejected": []})


def test_a_failure_is_a_failed_call(post, stored_calls):
    post(PAYLOAD | {"status": "failure", "metadata": {}, "response": "", "prompt_tokens": 0}, "litellm")
    assert [(call.kind, call.uncached) for call in stored_calls()] == [("failed", 0)]


def test_an_azure_deployment_gives_way_to_the_model_that_answered(post, stored_calls):
    post(PAYLOAD | {"custom_llm_provider": "azure", "model": "east", "response": {"model": "gpt-4o"}}, "litellm")
    assert stored_calls()[0].model == "gpt-4o"


def test_a_bad_payload_is_noted_and_takes_no_other_with_it(post, project):
    answer = post([PAYLOAD | {"startTime": "soon"}, 5, PAYLOAD | {"response_cost": float("nan")}], "litellm")
    assert (answer.status_code, answer.json()["accepted"]) == (207, 1)
    assert {(each.source, each.field) for each in rejections.lately(project)} == {
        ("litellm", "startTime"),
        ("litellm", ""),
    }


@pytest.mark.parametrize(
    "metadata",
    [{"anthropic": {"cacheCreationInputTokens": 500}}, {"bedrock": {"usage": {"cacheWriteInputTokens": 500}}}],
)
def test_vercel_5_writes_are_read_from_beside_its_usage(post, stored_calls, metadata):
    usage = {"inputTokens": 900, "outputTokens": 5, "totalTokens": 905, "cachedInputTokens": 100}
    post({"model": "claude-sonnet-4-6", "usage": usage, "providerMetadata": metadata})
    assert [getattr(stored_calls()[0], name) for name in BUCKETS] == [900, 100, 500, 0, 5]


def test_langchains_tier_is_read_from_any_prefixed_key(post, stored_calls):
    post({"model": "gpt-5.6", "usage": {"input_tokens": 900, "input_token_details": {"flex_cache_creation": 800}}})
    assert [(call.service_tier, call.cache_write) for call in stored_calls()] == [("flex", 800)]


@pytest.mark.any_database
def test_the_manuals_examples_work(server):
    reader = Reader(server)
    callback = (
        f"""curl -fsS "$GENERIC_LOGGER_ENDPOINT" -H "${{GENERIC_LOGGER_HEADERS/=/: }}" -d '{json.dumps([PAYLOAD])}'"""
    )
    reader.run(*snippets("frameworks.md", "sh"), after=callback)
    reply = """class reply:
        response_metadata = {"model_name": "gpt-4o"}
        usage_metadata = {"input_tokens": 900, "input_token_details": {"cache_read": 800}}"""
    reader.run(*snippets("frameworks.md", "python"), before=reply)
    assert reader.summary()["totals"]["tokens"]["cache_read"] == 20800
