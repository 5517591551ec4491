import pytest

from ingest.models import Project

PAGE = "/p/shop/settings"


@pytest.fixture
def owner(join):
    return join("owner", "first")


def test_an_owner_adds_a_project_that_only_they_and_the_instance_owner_see(owner, join, signed_in):
    assert owner.post("/projects/new", {"name": "Shop!", "time_zone": "Asia/Kolkata"}).url == "/p/shop-2/"
    assert Project.objects.get(slug="shop-2").time_zone == "Asia/Kolkata"
    others = (owner, signed_in, join("owner", "other"))
    assert [each.get("/p/shop-2/keys").status_code for each in others] == [200, 200, 404]


@pytest.mark.parametrize("role", ["viewer", "member"])
def test_only_owners_add_projects(join, role):
    assert join(role).post("/projects/new", {"name": "blog", "time_zone": "UTC"}).status_code == 403


@pytest.mark.parametrize("path", ["/projects/new", PAGE])
@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"name": " blog "}, "That name is taken"),
        ({"name": "two\nlines"}, "printable"),
        ({"name": "x" * 201}, "at most 200"),
        ({"time_zone": "Mars/Olympus"}, "valid choice"),
    ],
)
def test_a_bad_name_or_zone_changes_nothing(owner, path, fields, error):
    Project.objects.create(name="blog", slug="blog")
    assert error in owner.post(path, {"name": "new", "time_zone": "UTC"} | fields).text
    assert set(Project.objects.values_list("name", "time_zone")) == {("shop", "UTC"), ("blog", "UTC")}
    assert owner.get("/p/blog/").status_code == 404


def test_a_new_name_keeps_the_address(owner, project):
    page = owner.post(PAGE, {"name": "<b>Store</b>", "time_zone": "Europe/Oslo"}, follow=True).text
    project.refresh_from_db()
    assert (project.name, project.slug, project.time_zone) == ("<b>Store</b>", "shop", "Europe/Oslo")
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("before", "days", "asks"), [(None, 90, True), (90, 30, True), (30, 90, False), (30, None, False)]
)
def test_only_a_shorter_retention_asks_first(owner, before, days, asks):
    Project.objects.update(retention_days=before)
    response = owner.post(f"{PAGE}/retention", {"days": days or ""})
    if asks:
        assert "for good" in response.text and Project.objects.get().retention_days == before
        owner.post(f"{PAGE}/retention", {"days": days, "confirmed": "true"})
    assert Project.objects.get().retention_days == days


@pytest.mark.parametrize("days", ["0", "13", "1e30", "a month", "9" * 30])
def test_an_impossible_retention_is_refused(owner, days):
    assert owner.post(f"{PAGE}/retention", {"days": days, "confirmed": "true"}).status_code == 400
    assert Project.objects.get().retention_days is None


def test_deletion_needs_the_name_typed(owner):
    assert "Nothing was deleted" in owner.post(f"{PAGE}/delete", {"name": "Shop"}).text
    assert Project.objects.exists()
    assert "shop is deleted" in owner.post(f"{PAGE}/delete", {"name": "shop"}, follow=True).text
    assert not Project.objects.exists()
    assert owner.get(PAGE).status_code == 404
