from datetime import UTC, datetime
from random import Random

import pytest
from genai_prices import Usage, calc_price

from tests.feeding import call, feed, judged

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("fields", "dollars"),
    [
        ({"uncached": 1000, "read": 2000, "write": 3000, "long": 4000, "output": 5000}, 0.11385),
        ({"uncached": 100_000, "service_tier": "batch"}, 0.15),
        ({"uncached": 100_000, "service_tier": "batch", "timestamp": "2026-06-01T00:00:00Z"}, 0.15),
        ({"uncached": 100_000, "region": "us"}, 0.33),
        ({"write": 100_000, "cache_ttl": 3600}, 0.6),
        ({"uncached": 100_000, "provider": "vertex", "region": "us-east5"}, 0.33),
        ({"uncached": 100_000, "provider": "vertex", "region": "global"}, 0.3),
        (
            {
                "uncached": 100_000,
                "model": "gpt-5.6-sol",
                "service_tier": "priority",
                "timestamp": "2026-12-15T00:00:00Z",
            },
            1,
        ),
        ({"uncached": 200_000, "model": "claude-sonnet-4-5"}, 0.6),
        ({"uncached": 1, "read": 200_000, "model": "claude-sonnet-4-5"}, 0.120006),
        ({"long": 100_000, "model": "gpt-5.6-sol", "timestamp": "2026-12-15T00:00:00Z"}, 1.25),
        ({"uncached": 100_000, "model": "anthropic/claude-sonnet-4-6", "provider": "a-gateway"}, 0.3),
        ({"uncached": 100_000, "model": "deepseek-chat", "provider": "vllm"}, None),
        ({"uncached": 100_000, "model": "a-new-model", "cost_usd": 0.25}, 0.25),
    ],
)
def test_a_calls_cost(project, fields, dollars):
    assert feed(project, [call(**fields)]).totals()["cost_usd"] == dollars


def test_costs_equal_the_price_librarys_own(project):
    rng = Random(5)
    models = ["claude-sonnet-4-5", "claude-opus-5-5", "gpt-4o", "gpt-5.6-sol", "gemini-2.5-pro", "deepseek-v4-flash"]
    times = sorted(rng.randrange(1_796_000_000, 1_796_200_000) for _ in range(200))
    drawn = [(at, rng.choice(models), *(rng.randrange(200_000) for _ in range(3))) for at in times]
    feed(project, [call(timestamp=at, model=model, uncached=a, read=b, output=c) for at, model, a, b, c in drawn])
    for (at, model, a, b, c), cost in zip(drawn, judged(project)["cost"], strict=True):
        usage = Usage(input_tokens=a + b, cache_read_tokens=b, output_tokens=c)
        assert (
            cost
            == calc_price(usage, model, genai_request_timestamp=datetime.fromtimestamp(at, UTC)).total_price * 10**12
        )


def test_an_unknown_model_is_counted_and_never_free(project):
    totals = feed(project, [call(uncached=5000, model="a-new-model")]).totals()
    assert (totals["unpriced_calls"], totals["cost_usd"], totals["savings_usd"]) == (1, None, None)
    totals = feed(project, [call(uncached=MILLION)]).totals()
    assert (totals["unpriced_calls"], totals["cost_usd"]) == (1, 3)


def test_a_billed_cost_scales_savings_and_waste(project):
    records = [call(n, write=100_000, conversation="c", cost_usd=0.75) for n in (0, 9)]
    totals = feed(project, records).totals()
    assert (totals["cost_usd"], totals["savings_usd"], totals["waste_usd"]["invalidated"]) == (1.5, -0.3, 0.69)


def test_unreported_calls_are_an_upper_bound_outside_the_hit_rate(project):
    totals = feed(project, [call(usage={"prompt_tokens": 100_000}), call(9, read=100_000)]).totals()
    assert (totals["hit_rate"], totals["upper_bound_usd"], totals["savings_usd"]) == (1, 0.3, 0.27)


def test_huge_and_tiny_amounts_add_up_exactly(project):
    huge = [call(n, output=10**9) for n in range(1000)]
    totals = feed(project, [*huge, *(call(n, read=1) for n in range(10))]).totals()
    assert (totals["tokens"]["output"], totals["cost_usd"]) == (10**12, 15_000_000.000003)
