import html
import re
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.urls import reverse

from cachewatch.simulator import DAY, Deploy, Fault, Prompt, Story, chat
from dashboard import deploy_log, deploy_pages, exports
from dashboard.conversations import page as conversations
from ingest.spans import ALWAYS
from tests.dashboard.downloads import rows_of
from tests.feeding import call, feed, judged


@pytest.mark.parametrize("lead", ["", "  ", "\n", "\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\N{FULLWIDTH EQUALS SIGN}1", "\t=1", "\r=1"])
def test_text_that_a_spreadsheet_would_run_is_marked_as_text(lead, text):
    assert exports.cell(lead + text, UTC) == f"'{lead}{text}"


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (-1.5, "-1.5"),
        (-3, "-3"),
        (2e-9, "0.000000002"),
        (0.1 + 0.2, "0.3"),
        (Decimal("3.75"), "3.75"),
        (None, ""),
        (float("nan"), ""),
        ("a-b=c", "a-b=c"),
        (" \ta", "' \ta"),
        (["=a", "b"], "'=a b"),
        (datetime(2026, 1, 5, 9, tzinfo=UTC), "2026-01-05 10:00:00+01:00"),
    ],
)
def test_values_are_plain(value, written):
    assert str(exports.cell(value, ZoneInfo("Europe/Oslo"))) == written


def test_a_breakdown_has_all_rows_under_the_pages_filters(project, signed_in, post):
    names = [f"p{number}" for number in range(60)] + ['=2+2,"é";x']
    post(*({"prompt": name, "service": "a"} for name in names), {"prompt": "other", "service": "b"})
    post({"prompt": "unpriced", "service": "a", "model": "house"})
    response = signed_in.get(reverse("overview", args=[project.slug]), {"csv": "prompt", "service": "a"})
    rows = {row["prompt"]: row for row in rows_of(response)}

    assert response.content.startswith(b"\xef\xbb\xbf")
    assert b'"p1",1,0.9,0.0057\r\n' in response.content
    assert set(rows) == {*names[:-1], f"'{names[-1]}", "unpriced"}
    assert rows["unpriced"]["cost_usd"] == ""


def test_an_unknown_table_is_refused_with_the_choices(project, signed_in, post):
    post({})
    response = signed_in.get(reverse("overview", args=[project.slug]), {"csv": "nope"})
    assert response.status_code == 400
    assert "series, verdicts" in response.text


def test_every_link_gives_a_table_of_plain_figures(project, signed_in):
    deploys = [Deploy(DAY, "v2"), Deploy(1.5 * DAY, "v3", faults={"support": Fault(volatile="call")})]
    story = Story([Prompt("support", chat, 120, completion=0.9)], deploys, 2 * DAY)
    odd = {"timestamp": story.moment(9).isoformat(), "model": "house", "usage": {"prompt_tokens": 9}}
    query = feed(project, [*story.records(), call(**odd)])
    project.price_rules.create(kind="discount", model="nothing", discount=-10)
    project.purges.create(source="otlp", start=ALWAYS.start, end=10**15, last_batch=0, finished_at=story.start)
    turn = judged(project).filter(prompt="support").row(0, named=True)
    urls = [
        *(reverse(name, args=[project.slug]) for name in ("deploys", "findings", "compare", "prices", "data-health")),
        reverse("overview", args=[project.slug]) + "?from=2026-10-06&to=2026-10-06",
        reverse("finding", args=[project.slug, query.findings()[0]["id"]]),
        deploy_pages.page_url(project, deploy_log.deploys(project, ALWAYS, {})[-1]),
        conversations.url(project, turn["conversation"], turn["at"]),
    ]
    tables = {}
    for url in urls:
        links = re.findall(r'class="csv" href="([^"]*csv=([\w-]+))"', signed_in.get(url).text)
        assert links, url
        tables |= {name: rows_of(signed_in.get(url.split("?")[0] + html.unescape(link))) for link, name in links}

    assert [name for name, rows in tables.items() if not rows] == []
    assert sum(int(row["calls"]) for row in tables["series"]) == int(tables["prompt"][0]["calls"])
    assert (tables["deploys"][0]["name"], tables["deploys"][0]["verdict"]) == ("v3", "fail")
    assert float(tables["prompts"][0]["hit_rate_after"]) < 0.1
    assert float(tables["comparison"][0]["difference"]) < -0.5
    assert float(tables["findings"][0]["extra_cost_usd"]) == pytest.approx(query.findings()[0]["extra_cost_usd"])
    assert float(tables["before-and-after"][0]["before"]) > 0.5
    assert int(tables["calls"][0]["cache_write"]) == turn["cache_write"]
    assert [row["uncached_usd_per_million"][:1] for row in tables["models"]] == ["", "3"]
    assert float(tables["rules"][0]["discount"]) == -10
    assert [tables["purges"][0][end] for end in ("start", "end")] == ["", "2001-09-09 01:46:40+00:00"]
    assert {"bill", "verdicts", "tenant", "sources", "unpriced", "unreported", "tags"} <= set(tables)
