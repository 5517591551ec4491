import pytest
from django.contrib.auth.models import User

from dashboard import accounts
from ingest.models import Project

pytestmark = pytest.mark.django_db
PASSWORD = "a long enough phrase"
FORM = {
    "username": "owner",
    "email": "owner@example.com",
    "password1": PASSWORD,
    "password2": PASSWORD,
    "project": "Shop",
}


def test_setup_link_makes_an_owner_and_a_project_and_signs_in(client):
    response = client.post(accounts.setup_path(), FORM, follow=True)
    assert response.redirect_chain[-1][0] == "/p/shop/"
    assert User.objects.get().is_superuser
    assert accounts.setup_path() is None


def test_setup_link_works_once(client):
    path = accounts.setup_path()
    client.post(path, FORM)
    assert client.post(path, FORM | {"username": "second"}).url == "/sign-in"
    assert User.objects.count() == 1


def test_the_loser_of_a_race_for_the_link_gets_no_account():
    accounts.create_owner(User(username="first"), "one")
    with pytest.raises(accounts.AlreadySetUp):
        accounts.create_owner(User(username="second"), "two")
    assert [user.username for user in User.objects.all()] == ["first"]


def test_setup_keeps_to_an_existing_project(client, project):
    client.post(accounts.setup_path(), FORM)
    assert list(Project.objects.all()) == [project]


@pytest.mark.parametrize("path", ["/setup/wrong", "/demo/wrong", "/setup/é"])
def test_a_wrong_link_is_not_found(client, path):
    accounts.demo_path()
    assert client.get(path).status_code == 404


def test_demo_link_signs_in_only_where_the_demo_made_its_user(client, project):
    path = accounts.demo_path()
    assert client.get(path, follow=True).redirect_chain[-1][0] == "/p/shop/"
    User.objects.all().delete()
    assert client.get(path).status_code == 404


@pytest.mark.parametrize("path", ["/", "/p/shop/", "/p/shop/connect", "/p/shop/pulse", "/p/none/"])
def test_pages_need_sign_in(client, project, path):
    assert client.get(path).url == f"/sign-in?next={path}"


def test_sign_in_and_out(client, project):
    User.objects.create_user("owner", password=PASSWORD, is_superuser=True)
    assert "correct username" in client.post("/sign-in", {"username": "owner", "password": "wrong"}).text
    client.post("/sign-in", {"username": "owner", "password": PASSWORD})
    assert client.get("/p/shop/").status_code == 200
    client.post("/sign-out")
    assert client.get("/p/shop/").status_code == 302
