import csv
import io
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from math import log10

import polars as pl
import pytest

from analysis import pipeline, price_rules, projects
from analysis.models import PriceRule
from dashboard.queries import Query
from ingest.records import HOUR, MINUTE, SECOND, to_micros
from tests.feeding import call, feed, judged, moment


@pytest.fixture
def get(signed_in):
    return lambda page, **parameters: signed_in.get(f"/p/shop/{page}", parameters)


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_the_list_has_the_costliest_first_with_the_apis_figures(project, get, finding):
    query = feed(project, [call(uncached=2000, prompt="small"), call(1, read=9000, uncached=9000, prompt="chat")])
    rows = get("prompts").context["rows"]
    assert [(row["prompt"], row["open_findings"]) for row in rows] == [("chat", 1), ("small", 0)]
    for row, group in zip(rows, query.groups(["prompt"]), strict=True):
        assert (row["cost_usd"], row["hit_rate"]) == (group["cost_usd"], group["hit_rate"])


def test_a_name_stays_text_and_its_link_finds_it(project, get, signed_in):
    name = "=<b>a&b/../c</b>"
    feed(project, [call(read=5000, prompt=name, prompt_version=name), call(1, read=5000, prompt="")])
    listed = get("prompts")
    assert f"'{name}" in [row["prompt"] for row in table(get("prompts", csv="prompts"))]
    for row in listed.context["rows"]:
        page = signed_in.get(row["url"])
        assert (page.context["name"], page.context["totals"]["calls"]) == (row["prompt"], 1)
        assert "<b>" not in page.text + listed.text


def test_an_unknown_prompt_has_no_figures(project, get):
    feed(project, [call(read=5000)])
    assert "No calls match" in get("prompt", prompt="other").text
    assert "No calls match" in get("prompt", prompt="p", to="2020-01-01").text
    assert get("prompt", prompt="p", gaps="none").status_code == 400


@pytest.mark.parametrize("by", ["prompt_version", "release"])
def test_each_version_links_to_a_comparison_with_the_one_before(project, get, signed_in, by):
    feed(project, [call(hour * 3600, write=5000, **{by: name}) for hour, name in enumerate(["b", "b", "a"])])
    new, old = get("prompt", prompt="p").context["versions"]
    assert [(row["name"], row["calls"], row["first_hour"]) for row in (new, old)] == [
        ("a", 1, moment(7200)),
        ("b", 2, moment(0)),
    ]
    assert "compare_url" not in old
    assert [side.total("calls") for side in signed_in.get(new["compare_url"]).context["sides"]] == [2, 1]


def test_gaps_tell_turns_from_shared_prefixes_and_hits_from_misses(project, get):
    turns = [call(0, write=5000), call(300, read=5000, write=100), call(601, write=5200)]
    feed(project, [*(turn | {"conversation": "c"} for turn in turns), call(611, read=5000)])
    assert [list(row.values()) for row in table(get("prompt", prompt="p", csv="gaps"))] == [
        ["shared_prefix", "8", "15", "1", "0", "0"],
        ["conversation_turn", "180", "300", "1", "0", "0"],
        ["conversation_turn", "300", "600", "0", "1", "0"],
    ]
    gaps = get("prompt", prompt="p", gaps="turns").context["gaps"]
    assert [(each["lifetime"], each["share"]) for each in gaps["within"]] == [(5 * MINUTE, 0.5), (HOUR, 1)]
    assert [shape["x0"] for shape in gaps["chart"]["layout"]["shapes"]] == [log10(5 * MINUTE), log10(HOUR)]


def test_the_lifetimes_are_the_models_or_the_projects_own(project, get):
    price_rules.add(project, PriceRule(project=project, kind="cache", model="claude-sonnet-4-6", lifetime=450))
    models = ("claude-sonnet-4-6", "gpt-4.1")
    feed(project, [call(second, read=5000, model=model) for second in (0, 10) for model in models])
    for model, lifetime in zip(models, (450, 300), strict=True):
        within = get("prompt", prompt="p", model=model).context["gaps"]["within"]
        assert [each["lifetime"] for each in within] == [lifetime * SECOND]


def test_gaps_are_those_of_the_calls_in_any_range(project, get):
    rng = random.Random(6)
    times = [rng.uniform(0, 9 * 86400) for _ in range(600)]
    feed(project, [call(at, **{rng.choice(["read", "write"]): 5000}, prompt=rng.choice("pq")) for at in times])
    for _ in range(6):
        start, end = map(moment, sorted(rng.sample(range(9 * 86400), 2)))
        calls = judged(project).filter(pl.col("at").is_between(to_micros(start), to_micros(end)), prompt="p")
        due = Counter(each if each in ("hit", "expired") else "missed" for each in calls.drop_nulls("gap")["verdict"])
        page = get("prompt", prompt="p", **{"from": start.isoformat(), "to": end.isoformat()})
        assert Counter(page.context["gaps"]["outcomes"]) == due


def test_waste_and_first_token_times_export(project, get):
    feed(project, [call(0, write=5000, ttft_ms=900), call(9, read=5000, ttft_ms=300), call(999, write=5000)])
    times = table(get("prompt", prompt="p", csv="first-token"))
    assert {row["cache"]: float(row["p95_ms"]) for row in times} == pytest.approx({"warm": 300, "cold": 900}, rel=0.01)
    waste = {row["verdict"]: row["waste_usd"] for row in table(get("prompt", prompt="p", csv="verdicts"))}
    assert float(waste["expired"]) == Query(project).totals()["waste_usd"]["expired"] > 0


def test_both_pages_outlive_raw_calls(project, get):
    start = datetime.now(UTC) - timedelta(days=40)
    records = [
        call(read=5000, output=4000 - day * 100, task=f"t{day}", task_outcome="completed")
        | {"timestamp": (start + timedelta(days=day)).isoformat()}
        for day in range(40)
    ]
    feed(project, records)

    def figures():
        return table(get("prompt", prompt="p", range="all", csv="gaps")), get("tasks", range="all").context["totals"]

    before = figures()
    projects.set_retention(project, 14)
    pipeline.tidy(project)
    pipeline.catch_up(project)
    assert figures() == before
    page = get("tasks", range="all")
    listed = [row["task"] for row in page.context["costliest"]]
    assert "t0" not in listed and "t30" in listed and "can no longer be listed" in page.text
    inside = {
        "from": (start + timedelta(days=1, seconds=-7)).isoformat(),
        "to": (start + timedelta(days=9)).isoformat(),
    }
    assert get("prompt", prompt="p", **inside).context["gaps"]["any"]
    assert get("tasks", **inside).context["totals"]["p50_usd"] > 0
