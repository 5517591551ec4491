from datetime import date
from decimal import Decimal

import pytest

from analysis import pipeline, price_rules
from analysis.models import PriceRule
from dashboard.queries import Query
from tests.feeding import call, feed, judged, new_project

ARN = "arn:aws:bedrock:eu-west-1:111122223333:application-inference-profile/abc"
SONNET = "claude-sonnet-4-6"


def add(project, kind, model=SONNET, **fields):
    rule = PriceRule(kind=kind, model=model, **fields)
    price_rules.add(project, rule)
    pipeline.catch_up(project)
    return rule


def cost(project):
    return Query(project).totals()["cost_usd"]


def test_a_discount_reprices_history_from_its_local_date_until_it_is_removed(db):
    project = new_project(time_zone="Asia/Kathmandu")
    feed(project, [call(timestamp=f"2026-11-03T18:{minute}:00Z", uncached=100_000) for minute in (14, 15)])
    rule = add(project, "discount", "*", discount=Decimal(10), since=date(2026, 11, 4))
    assert cost(project) == 0.57
    price_rules.remove(project, rule)
    pipeline.catch_up(project)
    assert cost(project) == 0.6


@pytest.mark.parametrize(
    ("fields", "dollars"),
    [
        ({"uncached": 100_000, "output": 100_000}, 1.2),
        ({"read": 100_000}, 0.02),
        ({"long": 100_000}, 0.4),
        ({"uncached": 100_000, "service_tier": "batch"}, 0.1),
        ({"uncached": 100_000, "cost_usd": 9}, 0.2),
        ({"uncached": 300_000, "model": "claude-sonnet-4-5"}, 1.2),
        ({"read": 100_000, "model": "claude-sonnet-unheard-of"}, 0.2),
    ],
)
def test_own_rates_keep_the_lists_proportions_and_win_over_a_bill(project, fields, dollars):
    add(project, "discount", "*", discount=Decimal(50))
    add(project, "rates", "claude-sonnet-*", uncached=Decimal(2), output=Decimal(10))
    assert feed(project, [call(**fields)]).totals()["cost_usd"] == dollars


def test_a_discount_leaves_an_unknown_model_unpriced_and_its_bill_standing(project):
    add(project, "discount", "*", discount=Decimal(50))
    totals = feed(project, [call(model="new", uncached=9), call(model="new", uncached=9, cost_usd=2)]).totals()
    assert (totals["unpriced_calls"], totals["cost_usd"]) == (1, 2)


def test_an_alias_brings_prices_and_cache_rules_and_keeps_the_name(project):
    feed(project, [call(model=ARN, uncached=3000)])
    assert cost(project) is None
    add(project, "alias", ARN, alias_model="global.anthropic.claude-haiku-4-5-20251001-v1:0")
    assert (cost(project), judged(project).select("model", "verdict").rows()) == (0.003, [(ARN, "too_short")])


def test_a_lifetime_and_a_minimum_override_all_else(project):
    feed(project, [call(0, uncached=1500), call(5, write=8000, cache_ttl=300), call(900, write=8000)])
    assert judged(project)["verdict"].to_list() == ["not_cached", "first", "expired"]
    add(project, "cache", lifetime=1200, minimum=2000)
    assert judged(project)["verdict"].to_list() == ["too_short", "first", "invalidated"]


def test_tasks_are_repriced_too(project):
    feed(project, [call(uncached=100_000, task="a", task_outcome="completed")])
    add(project, "discount", discount=Decimal(50))
    assert Query(project).totals()["cost_per_completed_task_usd"] == 0.15
