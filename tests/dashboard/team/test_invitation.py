import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from dashboard.models import Invitation
from dashboard.team import invitations
from ingest.models import Project
from tests.mailbox import text_of

PASSWORD = "a long enough phrase"
ACCOUNT = {"username": "new", "email": "new@example.com", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def owner(join):
    return join("owner")


def invite(owner, **fields):
    page = owner.post("/p/shop/members", {"role": "viewer"} | fields).text
    return re.search(r"/join/[\w-]+", page)[0], page


def test_a_link_makes_one_account_with_its_role(owner, client, project):
    link, page = invite(owner)
    assert "Pass this link on yourself" in page
    assert "Join shop" in client.get(link).text
    assert client.post(link, ACCOUNT, follow=True).redirect_chain == [("/p/shop/", 302)]
    membership = project.memberships.get(user__username="new")
    assert (membership.role, membership.user.email, membership.user.is_superuser) == ("viewer", ACCOUNT["email"], False)
    assert Client().post(link, ACCOUNT | {"username": "second"}).status_code == 404


def test_a_link_is_neither_stored_nor_shown_again(owner):
    token = invite(owner)[0].removeprefix("/join/")
    assert token not in str(Invitation.objects.values().get()) + owner.get("/p/shop/members").text


def test_an_existing_account_joins_by_confirming(owner, join, project):
    other = join("owner", "other", Project.objects.create(name="blog", slug="blog"))
    link, _ = invite(owner, role="member")
    assert "Join as other" in other.get(link).text
    assert other.get("/p/shop/").status_code == 404
    other.post(link)
    assert project.memberships.get(user=other.user).role == "member"


def test_someone_in_the_project_keeps_their_role_and_leaves_the_link_unused(owner, project):
    link, _ = invite(owner)
    assert "already in this project" in owner.post(link).text
    assert (project.memberships.get().role, project.invitations.count()) == ("owner", 1)


@pytest.mark.parametrize("end", ["expired", "revoked", "replaced", "project deleted"])
def test_a_link_that_has_ended_makes_no_account(owner, client, end):
    link, _ = invite(owner, email="new@example.com")
    if end == "expired":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif end == "revoked":
        owner.post(f"/p/shop/members/invitations/{Invitation.objects.get().pk}/revoke")
    elif end == "replaced":
        invite(owner, email="NEW@example.com")
    else:
        owner.post("/p/shop/settings/delete", {"name": "shop"})
    assert "no longer works" in client.post(link, ACCOUNT).text
    assert User.objects.count() == 1


def test_a_taken_username_leaves_the_link_usable(owner, client):
    link, _ = invite(owner)
    assert "That username is taken" in client.post(link, ACCOUNT | {"username": "Owner"}).text
    assert client.post(link, ACCOUNT).status_code == 302


def test_the_loser_of_a_race_gets_no_account(owner):
    invite(owner)
    first, second = Invitation.objects.get(), Invitation.objects.get()
    invitations.accept(first, User(username="first"))
    with pytest.raises(invitations.Gone):
        invitations.accept(second, User(username="second"))
    assert not User.objects.filter(username="second").exists()


def test_a_link_is_mailed_from_the_base_url(owner, smtp, settings):
    settings.BASE_URL = "https://costs.example.com"
    link, page = invite(owner, email="new@example.com")
    assert "mailed to new@example.com" in page
    assert f"https://costs.example.com{link}" in text_of(smtp.to("new@example.com")[0])


def test_a_refused_mail_is_said_so_and_the_link_still_works(owner, smtp, client):
    smtp.refusals["new@example.com"] = "550 No such user"
    link, page = invite(owner, email="new@example.com")
    assert "No such user" in page and "It was mailed" not in page
    assert client.get(link).status_code == 200
