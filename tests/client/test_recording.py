import asyncio
import time
from types import SimpleNamespace

import pydantic
import pytest

from cachewatch_client import record, record_stream
from tests.client.mocks import CLAUDE, CLAUDE_USAGE, claude_events

CONVERSE_USAGE = {"inputTokens": 5, "cacheReadInputTokens": 2000, "outputTokens": 9}


class GeminiUsage(pydantic.BaseModel):
    prompt_token_count: int = 2005
    cached_content_token_count: int | None = None


def test_gemini_and_langchain_objects_are_read(sent):
    gemini = SimpleNamespace(response_id="g", model_version="gemini-2.5-pro", usage_metadata=GeminiUsage())
    assert record(gemini) is gemini
    metadata = {"id": "l", "model_name": "gpt-5"}
    record(SimpleNamespace(id="run-1", response_metadata=metadata, usage_metadata={"input_tokens": 3}))
    assert [(call["id"], call["model"], call["usage"]) for call in sent()] == [
        ("g", "gemini-2.5-pro", {"prompt_token_count": 2005}),
        ("l", "gpt-5", {"input_tokens": 3}),
    ]


def test_a_converse_response_takes_its_model_from_the_request_and_its_start_from_its_latency(sent):
    response = {"ResponseMetadata": {"RequestId": "r"}, "usage": CONVERSE_USAGE, "metrics": {"latencyMs": 60_000}}
    for content in ([{"text": "Hi"}], [{"text": "Hi"}, {"cachePoint": {"type": "default"}}]):
        record(response, request={"modelId": "amazon.nova", "messages": [{"role": "user", "content": content}]})
    call, marked = sent()
    assert (call["id"], call["model"], call["duration_ms"]) == ("r", "amazon.nova", 60_000)
    assert call["timestamp"] <= time.time() - 60
    assert call["fingerprint"] == marked["fingerprint"]


def test_a_generator_in_the_request_is_left_unread(sent):
    messages = iter(CLAUDE["messages"])
    record({"usage": CLAUDE_USAGE}, request=CLAUDE | {"messages": messages})
    assert list(messages) == CLAUDE["messages"]
    assert "fingerprint" not in sent()[0]


def test_streams_pass_through_and_are_merged(sent):
    converse = [{"contentBlockDelta": {"delta": {"text": "Hi"}}}, {"metadata": {"usage": CONVERSE_USAGE}}]
    assert list(record_stream(converse, model="amazon.nova", started_at=time.time() - 2)) == converse

    async def events():
        for event in claude_events({"model": CLAUDE["model"]}):
            yield event

    async def read():
        return [event async for event in record_stream(events())]

    assert len(asyncio.run(read())) == 6
    assert [call["usage"] for call in sent()] == [CONVERSE_USAGE, CLAUDE_USAGE]
    assert sent()[0]["ttft_ms"] >= 2000


@pytest.mark.parametrize("junk", [None, "a secret", 3, {"usage": "a secret"}, {"usage": CLAUDE_USAGE}])
def test_what_cannot_be_recorded_is_logged_without_its_text(junk, sent, caplog):
    assert record(junk) is junk
    assert sent() == []
    assert "dropped 1 record" in caplog.text
    assert "secret" not in caplog.text
