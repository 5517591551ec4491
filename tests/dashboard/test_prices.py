import pytest

from analysis import pipeline
from dashboard.queries import Query
from tests.feeding import call, feed

PAGE = "/p/shop/prices"


def test_an_unpriced_model_is_priced_from_the_page_and_the_rule_removed(signed_in, project):
    feed(project, [call(model="<b>house</b>", uncached=1_000_000), call(uncached=0)])
    page = signed_in.get(PAGE).text
    assert ("No price" in page, "$3.75" in page, "28 December 2026" in page, "<b>" in page) == (True, True, True, False)

    page = signed_in.post(PAGE, {"model": "<b>house</b>", "uncached": "0.125", "output": "2"}, follow=True).text
    pipeline.catch_up(project)
    assert ("Input $0.125, output $2.00" in page, Query(project).totals()["cost_usd"]) == (True, 0.125)

    signed_in.post(f"{PAGE}/{project.price_rules.get().pk}/remove")
    pipeline.catch_up(project)
    assert Query(project).totals()["unpriced_calls"] == 1


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("rates", {"uncached": "-1", "output": "1"}, "greater than or equal to 0"),
        ("rates", {"uncached": "1"}, "required"),
        ("discount", {"discount": "120"}, "less than or equal to 100"),
        ("alias", {"alias_model": "a\0"}, "Null characters"),
        ("cache", {}, "a lifetime, a minimum or both"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(signed_in, project, kind, fields, message):
    response = signed_in.post(f"{PAGE}?kind={kind}", {"model": "m", **fields})
    assert (response.status_code, message in response.text, project.price_rules.count()) == (400, True, 0)
