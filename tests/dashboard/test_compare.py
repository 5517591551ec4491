import numpy as np
import pytest

from dashboard.compare.uncertainty import difference, percentile, ratio
from tests.dashboard.releases import run
from tests.feeding import feed


def rows(page):
    return {row["title"]: row for title, group in page.context["groups"] if title != "Totals" for row in group}


def test_the_latest_two_are_compared_and_a_break_is_worse(project, signed_in):
    feed(project, run("v1", 0, ttft_ms=400) + run("v2", 2400, broken=True, ttft_ms=900))
    page = signed_in.get("/p/shop/compare")
    found = rows(page)
    assert (found["Hit rate"]["b"], found["Hit rate"]["reading"], found["Cost"]["reading"]) == ("0%", "Worse", "Worse")
    assert (found["Output"]["reading"], found["Cost per task"]["difference"]) == ("No clear difference", "—")
    assert page.context["warnings"] == []


def test_a_few_calls_of_another_prompt_are_too_little_and_unlike(project, signed_in):
    feed(project, run("v1", 0) + run("v2", 2400, 10, prompt="other"))
    page = signed_in.get("/p/shop/compare?a=v1&b=v2")
    assert rows(page)["Hit rate"]["reading"] == "Too little data"
    assert "The mix of prompts differs" in page.text
    assert "No calls in this range" in signed_in.get("/p/shop/compare?a=v1&b=v2&prompt=p").text


def traffic(rng, hours, level=0.8):
    """A daily swing in load, and a hit rate that wanders from hour to hour."""
    calls = rng.poisson(200 * (1.2 + np.sin(np.arange(hours) * np.pi / 12))).astype(float)
    wander = np.convolve(rng.normal(0, 0.03, hours + 3), [1, 0.5, 0.25, 0.125], "valid")
    return calls, (level + wander).clip(0, 1)


def hit_rate(rng, hours, level=0.8):
    calls, rates = traffic(rng, hours, level)
    return ratio(rng.binomial(calls.astype(int), rates).astype(float), calls, calls.sum())


@pytest.mark.parametrize(("hours", "least"), [(24, 0.85), (72, 0.9), (336, 0.92)])
def test_intervals_cover_no_change_although_hours_are_correlated(hours, least):
    rng = np.random.default_rng(hours)
    covered = np.mean([not difference(hit_rate(rng, hours), hit_rate(rng, hours)).is_clear for _ in range(300)])
    assert least <= covered <= 0.99


def test_a_fall_of_five_points_is_seen_in_three_days():
    rng = np.random.default_rng(1)
    assert np.mean([difference(hit_rate(rng, 72), hit_rate(rng, 72, 0.75)).is_clear for _ in range(100)]) > 0.9


def test_intervals_of_a_median_cover_no_change():
    rng, edges = np.random.default_rng(2), 100 * 1.02 ** np.arange(150)

    def median():
        hours = zip(*traffic(rng, 48), strict=True)
        counts = [np.histogram(rng.lognormal(5 + level, 0.3, int(calls)), edges)[0] for calls, level in hours]
        return percentile(np.array(counts, float), edges[:-1], 50)

    assert np.mean([not difference(median(), median()).is_clear for _ in range(60)]) >= 0.9
