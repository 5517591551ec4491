from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse

from cachewatch.simulator import DAY, HOUR, USUAL_TAGS, Build, Deploy, Prompt, Story, approvals
from dashboard.advice import rows
from dashboard.advising import advice_for
from dashboard.formats import money
from dashboard.reports import letters, periods
from dashboard.templatetags.advice import with_code
from tests.dashboard.downloads import rows_of
from tests.feeding import feed

NAME = "<b>refunds`"
STORY = Story(
    [Prompt(NAME, approvals, 60), Prompt("claims", approvals, 60)],
    [Deploy(3 * DAY, "v2", edits={"claims": Build(ttl=HOUR)})],
    4 * DAY,
)


@pytest.fixture
def get(project, signed_in):
    return lambda name="advice", **parameters: signed_in.get(reverse(name, args=[project.slug]), parameters)


def test_page_overview_report_and_csv_give_the_same_saving(project, get):
    (row,) = advice_for(feed(project, STORY.records())).advice
    page, anchor = get().text, rows.anchor(row)
    letter = letters.write(project, periods.parse("2026-W41", "week", project.zone), STORY.moment(8 * DAY))

    assert f'id="{anchor}"' in page
    assert "<code>cache_control</code>" in page
    for text in (page, get("advice-summary").text, letter.html, letter.text):
        assert f"1 change would save about {money(row['saving_per_month_usd'])} a month" in text
        assert anchor in text
        assert (NAME in text) == (text is letter.text)
    assert float(rows_of(get(csv="advice"))[0]["saving_per_month_usd"]) == row["saving_per_month_usd"]


def test_followed_advice_shows_both_savings_and_its_policy_in_force(project, get):
    (row,) = advice_for(feed(project, STORY.records())).realised
    response = get(prompt="claims")

    assert money(row["predicted_per_month_usd"]) in response.text
    assert money(row["realised_per_month_usd"]) in response.text
    assert "No change is clearly worth making" in response.text
    (claims,) = response.context["subjects"]
    assert [title for title, cell in claims["cells"] if cell["in_force"]] == ["Long lifetime"]
    assert [each["release"] for each in rows_of(get(csv="realised"))] == ["v2"]


def test_an_unknown_cost_is_explained(project, get):
    feed(project, replace(STORY, deploys=()).records(USUAL_TAGS - {"conversation", "task"}))
    assert "the pauses between turns cannot be seen" in get().text
    assert {row["input_cost_usd"] for row in rows_of(get(csv="what-if")) if row["policy"] == "long"} == {""}


def test_the_default_range_is_30_days(get, post):
    post({"timestamp": (datetime.now(UTC) - timedelta(minutes=5)).isoformat()})
    assert get().context["controls"]["period"].preset == "30d"


def test_an_empty_page_says_why(get, post):
    post({"model": "house"})
    assert "cannot be replayed" in get().text
    assert "No calls match" in get(prompt="none").text
    assert not get("advice-summary").text.strip()
    assert get(range="never").status_code == 400


def test_the_overview_does_not_wait_for_advice(get, post, monkeypatch):
    post({})
    monkeypatch.delattr("dashboard.advising.advise")
    assert '/advice/summary?service="' in get("overview", service="", figure="calls").text


def test_an_alternative_stands_with_its_rival_and_outside_the_total():
    def row(prompt, action, usd, instead_of=None):
        savings = {f"saving_per_month{end}_usd": usd for end in ("", "_low", "_high")}
        return dict.fromkeys(rows.SUBJECT) | {"prompt": prompt, "action": action, "instead_of": instead_of, **savings}

    pings = row("b", "keep_alive", 4, "use_long_ttl")
    top = rows.top([row("a", "use_long_ttl", 9), row("b", "use_long_ttl", 5), pings])
    assert [item["alternatives"] for item in top["items"]] == [[], [pings]]
    assert (top["count"], top["total"]["saving_per_month_usd"]) == (2, 14)


def test_only_paired_backticks_become_code():
    assert with_code("<a> `<b>` and `c") == "&lt;a&gt; <code>&lt;b&gt;</code> and `c"
