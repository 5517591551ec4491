import pytest

from tests.dashboard.releases import record, run
from tests.feeding import feed

HOSTILE = '<img src=x onerror="alert(1)">&/..'


def tasks(calls):
    return [each | {"task": each["timestamp"], "task_outcome": "completed"} for each in calls]


def test_a_break_shows_its_changes_and_links_and_names_stay_text(project, signed_in):
    deploy = record(HOSTILE, 2400, description=HOSTILE, url="https://example.com/1")
    calls = run("v1", 0, prompt=HOSTILE) + run(HOSTILE, 2400, broken=True, prompt=HOSTILE)
    feed(project, [deploy, *tasks(calls)])
    page = signed_in.get("/p/shop/deploys")
    row = page.context["rows"][0]
    assert (row["judgement"].verdict, row["hit_rate"]["after"], row["previous"]) == ("fail", "0%", "v1")
    assert (row["task_cost"]["before"], row["task_cost"]["after"]) == ("$0.0040", "$0.035")
    assert "https://example.com/1" in page.text and project.findings.get().key in page.text
    for shown in (page, signed_in.get(row["url"]), signed_in.get(row["compare_url"])):
        assert shown.status_code == 200 and "<img src=x" not in shown.text and "&lt;img src=x" in shown.text


def test_deploys_are_paged_newest_first_and_filtered(project, signed_in):
    feed(project, [record(f"r{n}", 60 * n, environment="ab"[n % 2]) for n in range(25)])

    def names(query):
        return [row["rollout"].name for row in signed_in.get(f"/p/shop/deploys?{query}").context["rows"]]

    assert names("page=2") == ["r4", "r3", "r2", "r1", "r0"]
    assert len(names("environment=b")) == 12
    assert names("show=broke") == names("to=2020-01-01") == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("deploys", 200),
        ("deploys?from=x", 400),
        ("deploy?name=x", 404),
        ("deploy?name=%00&at=x", 404),
        ("compare", 200),
    ],
)
def test_an_empty_project_and_bad_addresses_are_answered(project, signed_in, path, status):
    assert signed_in.get(f"/p/shop/{path}").status_code == status


@pytest.mark.parametrize("path", ["deploys", "deploy", "compare"])
def test_pages_need_sign_in(project, client, path):
    assert client.get(f"/p/shop/{path}").status_code == 302
