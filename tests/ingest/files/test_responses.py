from tests.ingest.files.reading import CLAUDE, accepted, buckets, clock, write

MESSAGE = {"id": "msg_1", "type": "message", "model": "claude-sonnet-4-6", "usage": CLAUDE, "content": []}
USAGE = {"prompt_tokens": 100, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 60}}
CHAT = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1750000000, "model": "gpt-4o", "usage": USAGE}


def test_responses_give_their_id_model_time_tier_and_diagnosis(tmp_path):
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1750000001,
        "model": "gpt-5",
        "prompt": {"id": "pmpt_1", "version": "2", "variables": {"a": "private"}},
        "conversation": {"id": "conv_1"},
        "prompt_cache_diagnostics": {"type": "cache_miss", "reason": "tools_changed"},
        "usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 10}},
    }
    gemini = {"responseId": "g", "modelVersion": "gemini-2.5-pro", "createTime": "2025-06-15T16:00:00Z"}
    lines = [
        CHAT | {"service_tier": "flex"},
        response,
        gemini | {"usageMetadata": {"promptTokenCount": 9, "cachedContentTokenCount": 4}},
        MESSAGE | {"diagnostics": {"cache_miss_reason": {"type": "system_changed"}}},
        {"model": "amazon.nova-pro-v1:0", "response": {"usage": {"inputTokens": 7}, "metrics": {"latencyMs": 8}}},
    ]
    chat, responded, google, claude, nova = accepted(write(tmp_path / "a", *lines))
    assert (chat.id, clock(chat), chat.service_tier, chat.uncached) == ("chatcmpl-1", "15:06:40", "flex", 40)
    assert (responded.prompt, responded.conversation, responded.miss_reason) == ("pmpt_1", "conv_1", "tools_changed")
    assert (google.id, google.model, clock(google), google.uncached) == ("g", "gemini-2.5-pro", "16:00:00", 5)
    assert (claude.miss_reason, claude.timed, buckets(claude)) == ("system_changed", False, (5, 900, 70, 0, 3))
    assert (nova.provider, nova.uncached, nova.duration_ms) == ("bedrock", 7, 8)


def test_batch_results_are_the_batch_tier_and_failures_are_no_calls(tmp_path):
    lines = [
        {"custom_id": "a", "result": {"type": "succeeded", "message": MESSAGE}},
        {"custom_id": "b", "result": {"type": "expired"}},
        {"id": "batch_req_1", "custom_id": "c", "response": {"body": CHAT | {"service_tier": "default"}}},
        {"id": "batch_req_2", "custom_id": "d", "response": None, "error": {"code": "batch_expired"}},
    ]
    calls = accepted(write(tmp_path / "a", *lines))
    assert [(call.id, call.service_tier) for call in calls] == [("msg_1", "batch"), ("chatcmpl-1", "batch")]
