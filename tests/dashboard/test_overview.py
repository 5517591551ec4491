import pytest
from django.utils import timezone

from dashboard.metrics import METRICS

MARKUP = "<img src=x onerror=alert(1)></script>"


def tiles(response):
    return {tile["metric"].key: tile for tile in response.context["tiles"]}


def test_the_default_range_moves_to_where_the_calls_are(signed_in, post):
    post({}, {})
    response = signed_in.get("/p/shop/")
    assert response.context["controls"]["period"].title == "8 Dec 2025"
    assert tiles(response)["calls"]["value"] == "2"
    assert tiles(response)["hit_rate"]["value"] == "90.0%"


def test_a_row_links_to_its_filter_and_a_chip_removes_it(signed_in, post):
    post({"prompt": "a&b"}, {}, {})
    rows = signed_in.get("/p/shop/").context["cards"][0][0]["rows"]
    pages = {row["name"]: signed_in.get("/p/shop/" + row["url"]) for row in rows}
    assert {name: tiles(page)["calls"]["value"] for name, page in pages.items()} == {"a&b": "1", "": "2"}
    assert pages["a&b"].context["controls"]["filters"][0]["url"] == "?"


def test_tiles_compare_with_the_period_before(signed_in, post):
    post({"timestamp": "2025-12-07T00:00:00Z", "tokens": {"uncached": 5000, "cache_read": 5000}}, {}, {})
    shown = tiles(signed_in.get("/p/shop/?from=2025-12-08&to=2025-12-08"))
    assert shown["hit_rate"]["change"] == ("up", "40 pts", "good")
    assert shown["calls"]["change"] == ("up", "100%", "plain")


def test_sums_are_not_compared_with_a_period_that_began_before_the_first_call(signed_in, post):
    post({"timestamp": "2025-12-07T23:00:00Z"}, {})
    assert tiles(signed_in.get("/p/shop/?from=2025-12-08&to=2025-12-08"))["calls"]["change"] is None


def test_an_unknown_cost_is_a_dash_and_is_explained(signed_in, post):
    post({"model": "home-made"})
    response = signed_in.get("/p/shop/")
    assert tiles(response)["cost_usd"]["value"] == "—"
    assert "Cost leaves out 1 call to a model with no known price" in response.text


def test_calls_without_counters_make_cost_an_upper_bound(signed_in, post):
    post({"usage": {"prompt_tokens": 1_000_000, "completion_tokens": 0}})
    response = signed_in.get("/p/shop/")
    assert tiles(response)["hit_rate"]["value"] == "—"
    assert "$2.00 of the cost is an upper bound" in response.text


def test_a_finding_is_a_sentence_with_its_cause_and_price(signed_in, post, request):
    post({"prompt": "chat"})
    finding = request.getfixturevalue("finding")
    finding.last_seen_at = timezone.now()
    finding.save()
    page = signed_in.get("/p/shop/").text
    assert "Release 9f2c1ab broke caching for chat on Mon 8 Dec, 09:00." in page
    assert "Hit rate fell from 91% to 12%. It has cost $412 so far, about $190 a day." in page
    assert "The prefix keeps changing" in page


@pytest.mark.parametrize("figure", METRICS)
def test_every_figure_draws_with_calls_and_without(signed_in, post, figure):
    post({"ttft_ms": 400, "task": "t", "task_outcome": "completed"}, {}, {})
    traces = signed_in.get("/p/shop/", {"figure": figure}).context["chart"]["data"]
    assert any(value is not None for trace in traces if "name" in trace for value in trace["y"])
    assert "No calls match" in signed_in.get("/p/shop/", {"figure": figure, "range": "1h"}).text


def test_labels_stay_text(signed_in, post):
    post({"prompt": MARKUP, "release": MARKUP, "tenant": MARKUP})
    post({"release": MARKUP, "description": MARKUP}, to="deploys")
    page = signed_in.get("/p/shop/", {"prompt": MARKUP}).text
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


@pytest.mark.parametrize("parameter", ["from", "to", "range", "figure", "interval"])
def test_a_bad_parameter_is_named(signed_in, post, parameter):
    post({})
    response = signed_in.get("/p/shop/", {parameter: "nonsense"})
    assert response.status_code == 400
    assert f"<code>{parameter}</code>" in response.text


@pytest.mark.parametrize(
    "query", ["from=1970-01-01&to=2199-12-30", "from=2199-01-01", "to=1970-01-01", "range=all&interval=minute"]
)
def test_extreme_ranges_draw(signed_in, post, query):
    post({})
    assert signed_in.get(f"/p/shop/?{query}").status_code == 200
