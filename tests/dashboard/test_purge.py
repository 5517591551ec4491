import pytest

from analysis.pipeline import catch_up
from dashboard.queries import Query
from ingest import blocks
from tests.feeding import call
from tests.sources import send

PAGE = "/p/shop/health/purge"


@pytest.fixture
def owner(join):
    return join("owner")


@pytest.fixture(autouse=True)
def _calls(project, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CALLS", 4)
    project.time_zone = "Asia/Kolkata"
    project.save()
    send(project, "file", [call(60 * number, read=5000, service="web" * (number % 2)) for number in range(20)])
    send(project, "api", [call(90, read=5000)])


def test_only_an_owner_may_purge(join, project):
    member = join("member")
    assert "Purge" not in member.get("/p/shop/health").text
    assert member.get(PAGE).status_code == member.post(PAGE, {"source": "=file"}).status_code == 403
    assert not project.purges.exists()


@pytest.mark.parametrize(
    ("narrowed", "calls"),
    [({}, 20), ({"service": "="}, 10), ({"start": "2026-11-03T15:31", "end": "2026-11-03T15:48"}, 17)],
)
def test_the_confirmation_counts_the_calls_that_then_go(owner, project, narrowed, calls):
    asked = {"source": "=file", **narrowed}
    assert f"Remove {calls} calls for good?" in owner.get(PAGE, asked | {"count": 1}).text
    assert not project.purges.exists()
    assert "Under way" in owner.post(PAGE, asked, follow=True).text
    catch_up(project)
    assert f"{calls} removed" in owner.get("/p/shop/health").text
    assert Query(project).totals()["calls"] == 21 - calls


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"source": ""}, "required"),
        ({"service": "=nowhere"}, "valid choice"),
        ({"start": "soon"}, "valid date"),
        ({"end": "0001-01-01T00:00"}, "The year must be"),
        ({"start": "2026-11-04T00:00", "end": "2026-11-03T00:00"}, "later than the start"),
    ],
)
def test_a_bad_request_purges_nothing(owner, project, asked, message):
    assert message in owner.post(PAGE, {"source": "=file"} | asked).text
    assert not project.purges.exists()
