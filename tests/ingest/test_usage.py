from datetime import UTC

import pytest

from ingest.parse import Parser
from ingest.records import BUCKETS, Counters

NONE, READS, BOTH = Counters
SPLIT = {"ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20}
CLAUDE = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 5}
RESPONSES = {"input_tokens": 100, "output_tokens": 5}
CONVERSE = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30}
INVOKE = {"cacheReadInputTokenCount": 60, "cacheWriteInputTokenCount": 30}
VERCEL = {"inputTokens": 100, "outputTokens": 5}
WRITTEN, WRITTEN_LONG, READ = (10, 60, 30, 0, 5, BOTH), (10, 60, 10, 20, 5, BOTH), (40, 60, 0, 0, 5, READS)


def chat(prompt=100, output=5, **details):
    return {"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": details or None}


def read(usage, **fields):
    return Parser(UTC, "api").from_values({"model": "m", "usage": usage} | fields)


def buckets(call):
    return (*(getattr(call, name) for name in BUCKETS), call.counters)


SHAPES = {
    "anthropic": (CLAUDE | {"cache_creation": SPLIT}, WRITTEN_LONG),
    "anthropic, split short of the total": (
        CLAUDE | {"cache_creation": {"ephemeral_1h_input_tokens": 20}},
        WRITTEN_LONG,
    ),
    "anthropic, compaction": (
        {"input_tokens": 1, "iterations": [CLAUDE | {"type": "compaction"}, {"type": "message", "input_tokens": 1}]},
        (11, 60, 30, 0, 5, BOTH),
    ),
    "chat": (chat(cached_tokens=60, cache_write_tokens=30), WRITTEN),
    "chat, a miss": (chat(cached_tokens=0), (100, 0, 0, 0, 5, READS)),
    "chat, null counter": (chat(cached_tokens=None), (100, 0, 0, 0, 5, NONE)),
    "responses, 12 hours": (
        RESPONSES
        | {
            "input_tokens_details": {
                "cached_tokens": 60,
                "cache_write_tokens": 30,
                "cache_write_tokens_details": {"ttl_30m_tokens": 10, "ttl_12h_tokens": 20},
            }
        },
        WRITTEN_LONG,
    ),
    "responses, no details": (RESPONSES, (100, 0, 0, 0, 5, NONE)),
    "converse": (CONVERSE | INVOKE | {"cacheDetails": [{"ttl": "1h", "inputTokens": 20}]}, WRITTEN_LONG),
    "converse, inclusive": (CONVERSE | {"inputTokens": 100, "totalTokens": 105}, WRITTEN),
    "nova": (INVOKE | {"inputTokens": 10, "outputTokens": 5}, WRITTEN),
    "invocation metrics": (INVOKE | {"inputTokenCount": 10, "outputTokenCount": 5}, WRITTEN),
    "invocation log": (
        {
            "input": INVOKE | {"inputTokenCount": 10},
            "output": {"outputTokenCount": 5, "outputBodyJson": {"usage": CLAUDE | {"cache_creation": SPLIT}}},
        },
        WRITTEN_LONG,
    ),
    "gemini": (
        {"promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 60}
        | {"candidatesTokenCount": 2, "thoughtsTokenCount": 3},
        READ,
    ),
    "gemini, a miss": ({"promptTokenCount": 100}, (100, 0, 0, 0, 0, READS)),
    "gemini, python": ({"prompt_token_count": 100, "cached_content_token_count": 60, "thoughts_token_count": 5}, READ),
    "gemini interactions": ({"total_input_tokens": 100, "total_cached_tokens": 60, "total_thought_tokens": 5}, READ),
    "deepseek": (chat() | {"prompt_cache_hit_tokens": 60, "prompt_cache_miss_tokens": 40}, READ),
    "mistral": (chat() | {"num_cached_tokens": 60}, READ),
    "groq stream": ({"x_groq": {"usage": chat(cached_tokens=60)}}, READ),
    "reasoning outside the output": (chat(output=2, cached_tokens=60) | {"total_tokens": 105}, READ),
    "reasoning equal to the read": (
        chat(cached_tokens=60) | {"total_tokens": 165, "completion_tokens_details": {"reasoning_tokens": 60}},
        (40, 60, 0, 0, 65, READS),
    ),
    "exclusive by its total": (chat(cached_tokens=60) | {"total_tokens": 165}, (100, 60, 0, 0, 5, READS)),
    "exclusive by its read": (chat(40, cached_tokens=60), READ),
    "exclusive by its sum": (chat(70, cached_tokens=60, cache_write_tokens=30), (70, 60, 30, 0, 5, BOTH)),
    "a read repeated as a write": (chat(cached_tokens=60, cache_write_tokens=60), (40, 60, 0, 0, 5, BOTH)),
    "litellm": (CLAUDE | chat(cached_tokens=60, cache_creation_token_details=SPLIT), WRITTEN_LONG),
    "langchain": (RESPONSES | {"input_token_details": SPLIT | {"cache_read": 60, "cache_creation": 0}}, WRITTEN_LONG),
    "langchain, flex": (RESPONSES | {"input_token_details": {"flex_cache_read": 60}}, READ),
    "vercel 5": (VERCEL | {"cachedInputTokens": 60}, READ),
    "vercel 6": (
        VERCEL
        | {
            "inputTokenDetails": {"cacheReadTokens": 60, "cacheWriteTokens": 30},
            "raw": CLAUDE | {"cache_creation": SPLIT},
        },
        WRITTEN_LONG,
    ),
    "codex": (RESPONSES | {"cached_input_tokens": 60, "cache_write_input_tokens": 30}, WRITTEN),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_five_disjoint_buckets(shape):
    usage, expected = SHAPES[shape]
    assert [buckets(call) for call in read(usage)] == [expected]


@pytest.mark.parametrize(
    ("model", "usage", "expected"),
    [
        ("claude-sonnet-4-6", VERCEL | {"cachedInputTokens": 60}, (100, 60, 0, 0, 5, READS)),
        ("gemini-2.5-pro", VERCEL | {"cachedInputTokens": 60, "reasoningTokens": 3}, (40, 60, 0, 0, 8, READS)),
        ("gpt-5", VERCEL | {"cachedInputTokens": 60, "reasoningTokens": 3}, READ),
        ("voxtral-small", chat(cached_tokens=60) | {"total_tokens": 305}, (240, 60, 0, 0, 5, READS)),
    ],
)
def test_the_model_decides_what_the_shape_cannot(model, usage, expected):
    assert buckets(read(usage, model=model)[0]) == expected


def test_an_advisor_is_a_call_of_its_own():
    usage = RESPONSES | {"iterations": [CLAUDE | {"type": "advisor_message", "model": "claude-opus-4-6"}]}
    call, advisor = read(usage, id="a", task="t", conversation="c", cost_usd=2)
    assert (call.uncached, call.billed_usd, buckets(advisor), advisor.billed_usd) == (100, 2, WRITTEN, 0)
    assert (advisor.id, advisor.model, advisor.task, advisor.conversation) == (
        "a/advisor-1",
        "claude-opus-4-6",
        "t",
        "",
    )


@pytest.mark.parametrize(
    ("extra", "fields", "billed"),
    [
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, {}, 0.5),
        ({"cost": 0}, {"provider": "openrouter"}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, {}, 5.25),
        ({"cost": 0.25, "is_byok": True}, {}, None),
        ({"cost": 0.5}, {"provider": "openai"}, None),
        ({"cost": {"total_cost": 1}}, {}, None),
        ({"cost_in_usd_ticks": 25_000_000_000}, {}, 2.5),
        ({"cost_in_usd_ticks": 1}, {"cost_usd": 3}, 3),
    ],
)
def test_only_a_providers_own_cost_is_a_bill(extra, fields, billed):
    assert read(chat() | extra, **fields)[0].billed_usd == billed


@pytest.mark.parametrize(
    ("extra", "tier", "region"),
    [
        ({"service_tier": "standard", "inference_geo": "not_available"}, "", "eu"),
        ({"service_tier": "batch", "inference_geo": "us"}, "batch", "us"),
        ({"service_tier": "standard", "speed": "fast"}, "fast", "eu"),
        ({"serviceTier": {"type": "flex"}}, "flex", "eu"),
        ({"trafficType": "ON_DEMAND_PRIORITY"}, "priority", "eu"),
        ({"trafficType": 4}, "flex", "eu"),
        ({"trafficType": 1}, "", "eu"),
    ],
)
def test_tier_and_region_come_from_usage_where_it_says(extra, tier, region):
    (call,) = read(CLAUDE | extra, region="eu", service_tier="default")
    assert (call.service_tier, call.region) == (tier, region)
