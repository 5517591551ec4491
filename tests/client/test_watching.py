import asyncio
import gc
import json
import time

import anthropic
import httpx2
import openai
import pydantic
import pytest

from cachewatch_client import configure, record, watch
from tests.client.mocks import (
    ANSWER,
    CHAT,
    CHAT_USAGE,
    CLAUDE,
    CLAUDE_USAGE,
    MERGES,
    RESPONSES_USAGE,
    claude_events,
    sse,
)

ASK = {"model": "gpt-5", "input": "a secret"}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "a secret"}}


class Word(pydantic.BaseModel):
    word: str


def inside(manager, read):
    with manager as opened:
        return read(opened)


CLAUDE_WAYS = {
    "create": lambda c: c.messages.create(**CLAUDE),
    "beta": lambda c: c.beta.messages.create(**CLAUDE),
    "parse": lambda c: c.messages.parse(**CLAUDE, output_format=Word),
    "with_options": lambda c: c.with_options(timeout=9).copy().messages.create(**CLAUDE),
    "middleware": lambda c: c.with_middleware(lambda request, send: send(request)).messages.create(**CLAUDE),
    "raw": lambda c: c.messages.with_raw_response.create(**CLAUDE).parse(),
    "unread": lambda c: inside(c.with_streaming_response.messages.create(**CLAUDE), lambda r: r.parse()),
    "stream": lambda c: list(c.messages.create(**CLAUDE, stream=True)),
    "stream helper": lambda c: inside(c.messages.stream(**CLAUDE), lambda s: s.get_final_message()),
    "stream beta text": lambda c: inside(c.beta.messages.stream(**CLAUDE), lambda s: list(s.text_stream)),
    "stream lines": lambda c: inside(
        c.messages.with_streaming_response.create(**CLAUDE, stream=True), lambda r: list(r.iter_lines())
    ),
}
GPT_WAYS = {
    "chat": lambda c: c.chat.completions.create(**CHAT),
    "chat parse": lambda c: c.chat.completions.parse(**CHAT, response_format=Word),
    "chat raw": lambda c: c.chat.completions.with_raw_response.create(**CHAT).parse(),
    "chat stream": lambda c: list(c.chat.completions.create(**CHAT, stream=True)),
    "chat stream raw": lambda c: list(c.chat.completions.with_raw_response.create(**CHAT, stream=True).parse()),
    "chat stream usage": lambda c: list(
        c.chat.completions.create(**CHAT, stream=True, stream_options={"include_usage": True})
    ),
    "chat stream helper": lambda c: inside(c.chat.completions.stream(**CHAT), lambda s: s.get_final_completion()),
    "responses": lambda c: c.responses.create(**ASK),
    "responses parse": lambda c: c.responses.parse(**ASK, text_format=Word),
    "responses stream": lambda c: list(c.responses.create(**ASK, stream=True)),
    "responses stream helper": lambda c: inside(c.responses.stream(**ASK), lambda s: s.get_final_response()),
}


@pytest.mark.parametrize("way", [*CLAUDE_WAYS, *GPT_WAYS])
def test_the_app_sees_no_change_and_the_call_is_recorded_once(way, access, provider, collector, sent, caplog):
    provider.extra = {"id": "id_1"}
    original = (anthropic.Anthropic if way in CLAUDE_WAYS else openai.OpenAI)(**access)
    use = (CLAUDE_WAYS | GPT_WAYS)[way]
    watched = watch(original, prompt="chat", prompt_version=12)

    assert type(watched) is type(original)
    assert repr(use(watched)) == repr(use(original))
    (call,) = sent()
    assert call["usage"] == {"chat": CHAT_USAGE, "responses": RESPONSES_USAGE}.get(way.split()[0], CLAUDE_USAGE)
    assert (call["id"], call["prompt"], call["prompt_version"], call.get("kind")) == ("id_1", "chat", "12", None)
    assert ("ttft_ms" in call) == ("stream" in way)
    assert len(call["fingerprint"]["messages"]) == 1
    assert b"secret" not in b"".join(collector.requests)
    assert not caplog.text


def test_async_clients_are_recorded(access, sent):
    async def app():
        claude, gpt = watch(anthropic.AsyncAnthropic(**access)), watch(openai.AsyncOpenAI(**access))
        async with claude, gpt:
            await claude.with_options(timeout=9).messages.create(**CLAUDE)
            async with claude.messages.stream(**CLAUDE) as stream:
                assert await stream.get_final_text() == ANSWER
            async with gpt.responses.with_streaming_response.create(**ASK) as response:
                await response.parse()
            assert all([chunk.choices async for chunk in await gpt.chat.completions.create(**CHAT, stream=True)])
            async with claude.messages.stream(**CLAUDE) as stream:
                await anext(stream)

    asyncio.run(app())
    assert [call["usage"] for call in sent()[:4]] == [CLAUDE_USAGE, CLAUDE_USAGE, RESPONSES_USAGE, CHAT_USAGE]
    assert sent()[4]["usage"]["cache_read_input_tokens"] == 2000


def test_a_cancelled_call_is_failed(access, provider, sent):
    provider.pause = 1
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(watch(anthropic.AsyncAnthropic(**access)).messages.create(**CLAUDE), 0.1))
    assert [call["kind"] for call in sent()] == ["failed"]


@pytest.mark.parametrize(("first", "last", "merged"), MERGES)
def test_stream_counters_are_cumulative_and_a_null_says_nothing(first, last, merged, claude, provider, sent):
    provider.refusals = [(200, sse(claude_events({"id": "a"}, first, last)))]
    list(claude.messages.create(**CLAUDE, stream=True))
    assert sent()[0]["usage"] == merged


def test_a_stream_is_timed_from_its_start_to_its_first_token(claude, provider, sent):
    provider.pause = 0.02
    before = time.time()
    stream = claude.messages.create(**CLAUDE, stream=True)
    opened = time.time()
    list(stream)
    (call,) = sent()
    assert before <= call["timestamp"] <= opened
    assert 60 <= call["ttft_ms"] <= call["duration_ms"]


@pytest.mark.parametrize("closed", [True, False])
def test_an_abandoned_stream_keeps_the_usage_it_had_reached(closed, claude, provider, sent):
    provider.pause = 0.02
    stream = claude.messages.create(**CLAUDE, stream=True)
    next(stream)
    response = stream.response
    if closed:
        stream.close()
    del stream
    assert response.is_closed
    (call,) = sent()
    assert (call["usage"]["cache_read_input_tokens"], call.get("kind")) == (2000, None)


def test_a_stream_dropped_before_any_usage_is_failed(gpt, sent):
    gpt.chat.completions.create(**CHAT, stream=True)
    gc.collect()
    assert [(call["kind"], call["usage"]) for call in sent()] == [("failed", {})]


def test_an_error_is_raised_untouched_and_recorded(claude, provider, collector, sent):
    provider.refusals = [(429, OVERLOADED), (200, sse([*claude_events({"id": "a"})[:3], OVERLOADED]))]
    with pytest.raises(anthropic.RateLimitError) as raised:
        claude.messages.create(**CLAUDE)
    assert raised.value.body == OVERLOADED
    with pytest.raises(anthropic.APIStatusError):
        list(claude.messages.create(**CLAUDE, stream=True))
    assert [(call["kind"], call["model"], call["usage"].get("input_tokens")) for call in sent()] == [
        ("failed", CLAUDE["model"], None),
        ("failed", CLAUDE["model"], 5),
    ]
    assert b"secret" not in b"".join(collector.requests)


def test_a_connection_lost_in_mid_stream_is_failed(access, sent):
    def pieces():
        yield from sse(claude_events({"id": "a"})[:3])
        raise httpx2.ReadError("lost")

    http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, content=pieces())))
    with pytest.raises(anthropic.APIConnectionError):
        list(watch(anthropic.Anthropic(**access, http_client=http)).messages.create(**CLAUDE, stream=True))
    assert [(call["kind"], call["usage"]["input_tokens"]) for call in sent()] == [("failed", 5)]


def test_a_retried_request_is_one_call(claude, provider, sent):
    provider.refusals = [(529, OVERLOADED)]
    claude.with_options(max_retries=1).messages.create(**CLAUDE)
    assert [call["usage"] for call in sent()] == [CLAUDE_USAGE]


def test_an_answer_that_parse_rejects_was_still_paid_for(gpt, sent):
    with pytest.raises(openai.LengthFinishReasonError):
        gpt.chat.completions.parse(**CHAT, response_format=Word, max_tokens=1)
    assert [call["usage"] for call in sent()] == [CHAT_USAGE]


def test_watching_twice_neither_mixes_nor_doubles(claude, sent):
    other = watch(claude, prompt="other")
    for client in (claude, other, claude):
        client.messages.create(**CLAUDE)
    assert [call["prompt"] for call in sent()] == ["chat", "other", "chat"]


def test_the_request_is_hashed_as_it_was_sent(claude, provider, sent):
    messages = [{"role": "user", "content": "a secret"}]
    claude.messages.create(**CLAUDE | {"messages": messages})
    messages[0]["content"] = "changed"
    claude.messages.create(**CLAUDE | {"messages": (message for message in CLAUDE["messages"])})
    assert provider.requests[0] == provider.requests[1]
    assert sent()[0]["fingerprint"] == sent()[1]["fingerprint"]


def test_a_server_that_refuses_include_usage_is_asked_once(gpt, provider, sent, caplog):
    provider.refusals = [(400, {"error": {"message": "Unknown parameter: stream_options"}})]
    for _ in range(2):
        assert len(list(gpt.chat.completions.create(**CHAT, stream=True))) == 2
    assert ["stream_options" in json.loads(body) for body in provider.requests] == [True, False, False]
    assert sent() == []
    assert "had no usage" in caplog.text


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_the_usage_chunk_is_hidden_however_the_bytes_are_cut(size, provider, sent):
    def answer(request):
        text = b"".join(provider.answer(request.url.path, request.content)).replace(b"\n", b"\r\n")
        pieces = (text[start : start + size] for start in range(0, len(text), size))
        return httpx2.Response(200, content=text if size > len(text) else pieces)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    gpt = watch(openai.OpenAI(api_key="key", base_url=provider.url, http_client=http))
    assert [len(chunk.choices) for chunk in gpt.chat.completions.create(**CHAT, stream=True)] == [1, 1]
    assert sent()[0]["usage"] == CHAT_USAGE


def test_embeddings_are_marked_and_token_counts_are_not_calls(claude, gpt, sent):
    claude.messages.count_tokens(model=CLAUDE["model"], messages=CLAUDE["messages"])
    gpt.embeddings.create(model="text-embedding-3-small", input="a secret")
    assert [(call["kind"], call["usage"]) for call in sent()] == [("embedding", {"prompt_tokens": 4})]


def test_the_miss_diagnosis_is_passed_on(claude, gpt, provider, sent):
    provider.extra = {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    list(claude.messages.create(**CLAUDE, stream=True))
    for diagnosis in ({"type": "cache_miss", "reason": "input_changed"}, {"type": "cache_hit"}):
        provider.extra = {"prompt_cache_diagnostics": diagnosis}
        gpt.responses.create(**ASK)
    assert [call.get("miss_reason") for call in sent()] == ["tools_changed", "input_changed", None]


def test_cloud_clients_name_their_host(provider, sent):
    model = "us.anthropic.claude-sonnet-4-6"
    bedrock = watch(anthropic.AnthropicBedrock(api_key="key", aws_region="us-east-1", base_url=provider.url))
    bedrock.messages.create(**CLAUDE | {"model": model})
    with bedrock.messages.with_streaming_response.create(**CLAUDE | {"model": model}, stream=True) as response:
        response.read()
    vertex = anthropic.AnthropicVertex(access_token="key", project_id="p", region="us-east5", base_url=provider.url)
    list(watch(vertex).messages.create(**CLAUDE, stream=True))
    provider.extra = {"model": "gpt-5"}
    azure = openai.AzureOpenAI(api_key="key", api_version="2026-01-01", azure_endpoint=provider.url)
    list(watch(azure).chat.completions.create(**CHAT | {"model": "my-deployment"}, stream=True))

    assert [(call["provider"], call["model"], call.get("region"), call["usage"]) for call in sent()] == [
        ("bedrock", model, "us-east-1", CLAUDE_USAGE),
        ("bedrock", model, "us-east-1", CLAUDE_USAGE),
        ("vertex", CLAUDE["model"], "us-east5", CLAUDE_USAGE),
        ("azure", "gpt-5", None, CHAT_USAGE),
    ]


def test_without_a_url_and_key_nothing_changes(gpt, provider, sent, caplog):
    configure()
    list(gpt.chat.completions.create(**CHAT, stream=True))
    record(gpt.responses.create(**ASK))
    assert b"stream_options" not in provider.requests[0]
    assert (sent(), caplog.text) == ([], "")


def test_another_kind_of_client_is_returned_with_a_warning(caplog):
    client = object()
    assert watch(client) is client
    assert "record()" in caplog.text
