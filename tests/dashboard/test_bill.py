from datetime import datetime
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest

from analysis.core import bill as core
from dashboard import bill
from dashboard.queries import Query
from tests.feeding import call, feed, moment, new_project

pytestmark = pytest.mark.any_database
WEEK = 7 * 86_400
USUAL = {"read": 90_000, "uncached": 10_000, "output": 1000}


def weeks(project, before, after):
    feed(
        project,
        [
            *(call(n, **fields) for n, fields in enumerate(before)),
            *(call(WEEK + n, **fields) for n, fields in enumerate(after)),
        ],
    )
    query = Query(project, moment(WEEK), moment(2 * WEEK))
    return query, query.previous()


@pytest.mark.parametrize(
    ("factor", "after"),
    [
        ("volume", [USUAL] * 30),
        ("volume", [USUAL] * 20 + [USUAL | {"prompt": "new", "model": "gpt-4.1"}]),
        ("model_mix", [USUAL] * 10 + [USUAL | {"model": "claude-opus-4-6"}] * 10),
        ("prices", [USUAL | {"service_tier": "batch"}] * 20),
        ("prompt_size", [USUAL | {"read": 45_000, "uncached": 5000}] * 20),
        ("output_size", [USUAL | {"output": 4000}] * 20),
        ("caching", [USUAL | {"read": 0, "write": 90_000}] * 20),
    ],
)
def test_a_change_of_one_kind_falls_to_that_part_alone(project, factor, after):
    query, before = weeks(project, [USUAL] * 20, after)
    moved = {part.key: part.usd for part in bill.explain(query, before).parts if abs(part.usd) > 1e-9}
    assert moved == {factor: pytest.approx(query.totals()["cost_usd"] - before.totals()["cost_usd"])}


@pytest.mark.parametrize("seed", range(5))
def test_parts_sum_exactly_to_the_change_as_worked_out_and_as_shown(project, seed):
    rng = Random(seed)

    def drawn():
        counts = {
            name: rng.choice([0, rng.randrange(10 ** rng.randint(2, 6))])
            for name in ("read", "write", "uncached", "output")
        }
        extra = rng.choice([{}, {}, {"cost_usd": rng.random()}])
        return (
            counts
            | extra
            | {"prompt": rng.choice("abcdefg"), "model": rng.choice(["claude-sonnet-4-6", "gpt-4.1", "new"])}
        )

    query, before = weeks(project, *([drawn() for _ in range(25)] for _ in range(2)))
    assert sum(core.explain(before.days, query.days).values()) == query.days["cost"].sum() - before.days["cost"].sum()

    def number(shown):
        return Decimal(shown.replace("$", "").replace(",", "").replace("\N{MINUS SIGN}", "-"))

    shown = bill.explain(query, before)
    assert (
        sum(number(part.shown) for part in shown.parts)
        == number(shown.change)
        == number(shown.after) - number(shown.before)
    )


def test_the_overview_says_why(signed_in, project):
    weeks(project, [USUAL] * 20, [USUAL | {"read": 0, "write": 90_000}] * 10)
    page = signed_in.get("/p/shop/", {"from": "2026-11-10", "to": "2026-11-16"}).text
    assert "The bill rose by $2.38 (165%), led by worse caching (+$4.65) and despite fewer calls" in page


def test_nothing_is_explained_against_a_period_with_no_cost(project):
    assert bill.explain(*weeks(project, [], [USUAL])) is None


@pytest.mark.parametrize(
    ("start", "end", "earlier"),
    [((10, 26), (11, 2), (10, 19)), ((10, 19), (10, 26), (10, 12)), ((11, 1), (12, 1), (10, 1))],
)
def test_the_previous_period_follows_the_clock_and_the_calendar(db, start, end, earlier):
    start, end, earlier = (datetime(2026, *day, tzinfo=ZoneInfo("Europe/Berlin")) for day in (start, end, earlier))
    assert Query(new_project(time_zone="Europe/Berlin"), start, end).previous().start == earlier
