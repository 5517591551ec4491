import pytest

from ingest.keys import create_key
from ingest.projects import get_or_create_project

PATHS = ["summary", "series", "findings"]


@pytest.fixture
def get(client, project):
    read_key = create_key(project, "read")
    return lambda path, key=read_key: client.get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {key}"})


def test_summary_filters_and_groups(get, post):
    post({"prompt": "a", "route": "/x"}, {"prompt": "a"}, {"prompt": "b"}, {"prompt": "c"})
    summary = get("summary?prompt=a&prompt=b&group_by=prompt,route").json()
    assert (summary["pending"], summary["totals"]["calls"], summary["totals"]["hit_rate"]) == (False, 3, 0.9)
    assert {tuple(group["labels"].values()) for group in summary["groups"]} == {("a", "/x"), ("a", None), ("b", None)}


def test_a_date_as_to_includes_that_day(get, post):
    post({}, {"timestamp": "2025-12-09T00:00:00Z"})
    assert get("summary?to=2025-12-08").json()["totals"]["calls"] == 1
    assert get("summary?to=2025-12-09").json()["totals"]["calls"] == 2


def test_series_has_a_bucket_for_each_hour_with_calls(get, post):
    post({}, {}, {"timestamp": "2025-12-08T11:30:00Z"})
    buckets = [(bucket["start"], bucket["calls"]) for bucket in get("series?interval=hour").json()["series"]]
    assert buckets == [("2025-12-08T09:00:00Z", 2), ("2025-12-08T11:00:00Z", 1)]


def test_findings_follow_the_range(get, finding):
    assert [found["deploy"] for found in get("findings").json()["findings"]] == ["9f2c1ab"]
    assert get("findings?to=2025-12-01").json() == {"findings": []}


def test_a_key_reads_its_own_project_only(get, post):
    post({})
    assert get("summary", create_key(get_or_create_project("other"), "read")).json()["totals"]["calls"] == 0


@pytest.mark.parametrize("path", PATHS)
def test_a_read_key_is_needed(get, project, path):
    assert get(path, "wrong").status_code == 401
    assert get(path, create_key(project, "ingest")).status_code == 403
    assert get(path).status_code == 200


@pytest.mark.parametrize(
    ("path", "parameter"),
    [
        ("summary?from=soon", "from"),
        ("summary?promt=a", "promt"),
        ("summary?group_by=colour", "group_by"),
        ("summary?group_by=tenant,model", "group_by"),
        ("series?group_by=tenant", "group_by"),
        ("series?interval=week", "interval"),
        ("series?interval=minute&range=7d", "interval"),
        ("findings?from=2025-12-09&to=2025-12-01", "to"),
        ("findings?prompt=%00", "prompt"),
    ],
)
def test_a_bad_parameter_is_named(get, path, parameter):
    response = get(path)
    assert (response.status_code, response.json()["parameter"]) == (400, parameter)


def test_the_schema_describes_what_is_answered(client, get, post, request):
    post({})
    request.getfixturevalue("finding")
    schemas = client.get("/api/schema", headers={"Accept": "application/json"}).json()["components"]["schemas"]
    assert set(schemas["Figures"]["properties"]) == set(get("summary").json()["totals"])
    assert set(schemas["Finding"]["properties"]) == set(get("findings").json()["findings"][0])
