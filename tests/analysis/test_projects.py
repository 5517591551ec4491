import pytest

from analysis import pipeline, projects, tasks
from analysis.models import Sheet
from dashboard.queries import Query
from ingest.keys import create_key, find_key
from ingest.models import Project, SeenId
from ingest.projects import get_or_create_project
from tests.feeding import call, feed, new_project, post


def test_a_deleted_project_is_gone_at_once_and_a_job_removes_its_data(project):
    other, key = new_project(), create_key(project, "ingest")
    feed(other, [call(id="a")])
    feed(project, [call(id="a", task="t")])
    post(project, [call(id="b"), call()])
    projects.delete(project)
    assert (find_key(key), get_or_create_project("shop").slug) == (None, "shop")

    (waiting,) = pipeline.with_pending_work()
    tasks.tidy(waiting.pk)
    assert (Project.with_deleted.count(), SeenId.objects.count()) == (2, 1)
    assert set(Sheet.objects.values_list("project", flat=True)) == {other.pk}


def test_days_move_with_the_time_zone(project):
    feed(project, [call(timestamp="2026-11-03T22:00:00Z")])
    projects.set_time_zone(project, "Asia/Tokyo")
    pipeline.catch_up(project)
    assert [day["start"].isoformat() for day in Query(project).series("day")] == ["2026-11-04T00:00:00+09:00"]


def test_too_short_a_retention_is_refused(project):
    with pytest.raises(ValueError, match="at least 14 days"):
        projects.set_retention(project, 13)
