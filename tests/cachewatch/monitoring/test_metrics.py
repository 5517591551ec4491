from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from analysis import pipeline
from ingest.keys import create_key
from tests.feeding import START, call, feed, new_project, post


def scrape(client, project):
    headers = {"Authorization": f"Bearer {create_key(project, 'read')}", "Accept": "text/plain"}
    families = text_string_to_metric_families(client.get("/metrics", headers=headers).text)
    samples = [sample for family in families for sample in family.samples]
    assert {sample.labels.pop("project") for sample in samples} == {project.slug}
    return {
        " ".join([sample.name.removeprefix("cachewatch_"), *sorted(sample.labels.values())]): sample.value
        for sample in samples
    }


def ago(minutes, **fields):
    return call((timezone.now() - START).total_seconds() - 60 * minutes, **fields)


def test_figures_are_the_projects_own_in_each_window(client, project):
    feed(project, [ago(5, read=3000, uncached=1000), ago(300, read=1000, uncached=3000), ago(3000, read=7)])
    feed(new_project(), [ago(5, read=9000)])
    found = scrape(client, project)
    assert (found["calls 1h"], found["calls 24h"], found["received_calls_total"]) == (1, 2, 3)
    assert (found["hit_rate 1h"], found["hit_rate 24h"]) == (0.75, 0.5)
    assert found["tokens 24h cache_read"] == 4000


def test_an_unknown_figure_is_left_out(client, project):
    found = scrape(client, project)
    assert found["calls 1h"] == 0 and "hit_rate 1h" not in found


def test_lag_is_the_wait_of_a_stages_oldest_work(client, project):
    post(project, [call(read=5)])
    project.batches.update(received_at=timezone.now() - timedelta(hours=1))
    post(project, [call(1, read=5)])
    found = scrape(client, project)
    assert found["job_lag_seconds file"] >= 3600 and found["job_lag_seconds digest"] == 0
    pipeline.catch_up(project)
    found = scrape(client, project)
    assert (found["job_lag_seconds file"], found["received_calls_total"]) == (0, 2)


def test_only_open_and_unexpected_findings_count(client, project):
    common = {"line": 1, "judged_on": 0, "kind": "regression", "started_at": START, "last_seen_at": START}
    for key, (status, expected_at) in enumerate([("open", None), ("open", START), ("ended", None)]):
        project.findings.create(key=key, status=status, expected_at=expected_at, extra_cost_per_day_usd=4, **common)
    found = scrape(client, project)
    assert (found["open_findings regression"], found["open_findings drift"]) == (1, 0)
    assert found["open_findings_usd_per_day"] == 4
