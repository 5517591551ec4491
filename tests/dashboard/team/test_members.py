import random

import pytest

from dashboard.team import invitations

PAGE = "/p/shop/members"


def address(client, action):
    return f"{PAGE}/{client.user.memberships.get().pk}/{action}"


def roles(project):
    return dict(project.memberships.values_list("user__username", "role"))


def test_a_new_role_and_a_removal_hold_from_the_next_request(join):
    owner, other = join("owner"), join("viewer")
    assert other.get("/p/shop/keys").status_code == 403
    owner.post(address(other, "role"), {"role": "member"})
    assert other.get("/p/shop/keys").status_code == 200
    owner.post(address(other, "remove"))
    assert other.get("/p/shop/").status_code == 404
    assert "You are in no project" in other.get("/").text


def test_an_unknown_role_is_refused(join, project):
    owner, other = join("owner"), join("viewer")
    assert "Choose viewer" in owner.post(address(other, "role"), {"role": "king"}, follow=True).text
    assert roles(project)["viewer"] == "viewer"


def test_the_last_owner_must_name_another_before_going(join, project):
    owner, other = join("owner"), join("member")
    for path in (address(owner, "role"), address(owner, "remove"), f"{PAGE}/leave"):
        assert "needs an owner" in owner.post(path, {"role": "member"}, follow=True).text
    owner.post(address(other, "role"), {"role": "owner"})
    owner.post(f"{PAGE}/leave")
    assert roles(project) == {"member": "owner"}


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_changes_leaves_a_project_without_an_owner(join, project, seed):
    chance, people = random.Random(seed), [join("owner", f"person{number}") for number in range(4)]
    for _ in range(25):
        present = [each for each in people if each.user.memberships.exists()]
        path = address(chance.choice(present), chance.choice(["role"] * 5 + ["remove"]))
        chance.choice(present).post(path, {"role": chance.choice(["viewer", "member", "owner"])})
        assert "owner" in roles(project).values()


def test_the_instance_owner_cannot_be_removed_but_can_remove_any_owner(join, project):
    first, other = join("owner", "first"), join("owner")
    first.user.is_superuser = True
    first.user.save()
    assert "owns every project" in other.post(address(first, "remove"), follow=True).text
    first.post(address(other, "remove"))
    assert roles(project) == {"first": "owner"}


def test_an_owner_who_is_demoted_loses_their_invitations(join, project):
    owner, other = join("owner"), join("owner", "other")
    _, link = invitations.create(project, other.user, "owner")
    owner.post(address(other, "role"), {"role": "viewer"})
    assert owner.get(link).status_code == 404
