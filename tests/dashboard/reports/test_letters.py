import html
import re
from datetime import UTC, datetime

import pytest
from django.conf import settings

from dashboard.reports import letters, periods
from tests.dashboard.releases import record, run
from tests.feeding import feed, moment

BEFORE = {"timestamp": "2025-12-01T01:00:00Z"}
BIG = {"tokens": {"uncached": 100_000, "cache_read": 50_000, "output": 10_000}}


@pytest.fixture
def write(project):
    def write(key="2025-W50", unit="week"):
        return letters.write(project, periods.parse(key, unit, project.zone), datetime(2026, 6, 1, tzinfo=UTC))

    return write


def links(letter):
    found = {html.unescape(link) for link in re.findall(r'href="([^"]+)"', letter.html)}
    assert all(link.startswith(settings.BASE_URL) for link in found)
    return [link.removeprefix(settings.BASE_URL) for link in found]


def test_it_leads_with_the_bill_and_why_it_changed(post, write):
    post(BIG | BEFORE, BIG, BIG, BIG)
    letter = write()
    assert letter.subject == "shop: $1.40 for 8 Dec to 14 Dec 2025, up 200%"
    assert "THE BILL: $1.40 for 3 calls\nThe bill rose by $0.9" in letter.text
    assert re.search(r"Volume +\+\$0\.9\d\n", letter.text)


def test_its_figures_are_those_of_the_pages_that_it_links_to(project, post, write, signed_in):
    labels = {"service": "api", "prompt": "a&b", "tenant": "acme", "release": "r1"}
    done, failed = {"task": "t1", "task_outcome": "completed"}, {"task": "t2", "task_outcome": "failed"}
    post(BIG | BEFORE, BIG | labels | done, labels | failed)
    letter = write()
    pages = {link: signed_in.get(link) for link in links(letter)}
    assert {page.status_code for page in pages.values()} == {200}
    overview = pages["/p/shop/?from=2025-12-08&to=2025-12-14"].context
    for tile in overview["tiles"][:5]:
        assert f">{html.escape(tile['value'])}</a>" in letter.html
    assert overview["bill"].sentence in letter.text
    assert pages["/p/shop/?from=2025-12-08&to=2025-12-14&prompt=a%26b"].context["totals"]["calls"] == 2
    assert "1 task completed. 1 failed, at a cost of $0.0057." in letter.text


@pytest.mark.parametrize(
    ("zone", "week", "start", "end"),
    [
        ("Asia/Kolkata", "2025-W50", "2025-12-07T18:30Z", "2025-12-14T18:30Z"),
        ("America/New_York", "2025-W44", "2025-10-27T04:00Z", "2025-11-03T05:00Z"),
        ("Europe/Berlin", "2020-W53", "2020-12-27T23:00Z", "2021-01-03T23:00Z"),
    ],
)
def test_a_week_runs_from_local_midnight_to_local_midnight(project, post, write, zone, week, start, end):
    project.time_zone = zone
    project.save()
    edges = [datetime.fromisoformat(edge).timestamp() for edge in (start, end)]
    post(*(BIG | {"timestamp": edge + offset} for edge in edges for offset in (-1, 0)))
    text = write(week).text
    assert "for 2 calls" in text
    assert re.findall(r"(\w+) \d\d \w+ +\$0\.4", text) == ["Mon", "Sun"]


def test_a_first_week_compares_with_nothing(post, write):
    post({})
    letter = write()
    assert "Calls began on 8 Dec 2025, so there is no full week to compare with." in letter.text
    assert "Why it changed" not in letter.html


def test_an_empty_week_says_so_and_shows_no_figures(post, write):
    post(BEFORE)
    letter = write()
    assert "No calls arrived in this week. The week before had 1 call." in letter.text
    assert "$" not in letter.text + letter.html + letter.subject


def test_unpriced_calls_and_upper_bounds_are_stated(post, write):
    post({"model": "home-made"}, {"usage": {"prompt_tokens": 100_000, "completion_tokens": 0}})
    text = write().text
    assert "Cost leaves out 1 call to a model with no known price." in text
    assert "$0.20 of the cost is an upper bound" in text


def test_a_week_with_no_known_price_is_not_free(post, write):
    post({"model": "home-made"})
    assert write().subject == "shop: cost unknown for 8 Dec to 14 Dec 2025"


def test_a_break_is_told_with_its_cause_and_price_while_it_has_calls(post, finding, write):
    assert "Release 9f2c1ab broke caching for chat" in write().html
    assert "Cause: The prefix keeps changing. Hit rate fell from 91% to 12%. It cost $412." in write().text
    assert "9f2c1ab" not in write("2025-W51").text


def test_a_guilty_deploy_is_listed_among_many_later_ones_until_it_is_expected(project, write, signed_in):
    later = [record(f"web{n}", 5000 + n, environment="staging") for n in range(10)]
    feed(project, [*run("v1", 0), record("v2", 2400), *run("v2", 2400, broken=True), *later])
    week = periods.containing(moment(2400), "week", project.zone).key
    letter = write(week)
    assert letter.subject.endswith("A deploy broke caching")
    assert re.search(r"v2.*BROKE CACHING", letter.text) and "Release v2 broke caching" in letter.text
    assert {signed_in.get(link).status_code for link in links(letter) if "deploy" in link or "finding" in link} == {200}
    project.findings.update(expected_at=moment(9000))
    assert "apart from 1 marked as expected" in write(week).text and "broke" not in write(week).text.lower()


def test_labels_stay_text(post, write):
    label = "<b>x</b><!--unsubscribe-->\nBcc: @all\x1b[2J"
    post(dict.fromkeys(["service", "prompt", "tenant", "release"], label))
    letter = write()
    assert "<b>x" not in letter.html and letter.html.count("<!--unsubscribe-->") == 1
    assert "<b>x</b><!--unsubscribe--> Bcc: @all [2J" in letter.text and "\x1b" not in letter.text


def test_a_month_of_the_longest_labels_stays_under_100_kb(post, write):
    labels = ["environment", "service", "prompt", "tenant", "release"]
    calls = [
        dict.fromkeys(labels, f"{day}" + "🙂" * 190) | {"timestamp": 1764550000 + day * 86400} for day in range(31)
    ]
    post(*calls)
    letter = write("2025-12", "month")
    assert "for 31 calls" in letter.text
    assert len((letter.html + letter.text).encode()) < 70_000  # leaves room for the transfer encoding
