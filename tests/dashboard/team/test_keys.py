import re


def test_a_key_is_shown_once_and_works_until_it_is_revoked(join, project, client):
    member = join("member")
    secret = re.search(r"cw_\w{64}", member.post("/p/shop/keys", {"scope": "read"}).text)[0]
    headers, listed = {"Authorization": f"Bearer {secret}"}, member.get("/p/shop/keys").text
    assert secret not in listed and secret[:9] in listed
    assert client.get("/api/v1/summary", headers=headers).status_code == 200
    assert "Revoked" in member.post(f"/p/shop/keys/{project.keys.get().pk}/revoke", follow=True).text
    assert client.get("/api/v1/summary", headers=headers).status_code == 401


def test_an_unknown_scope_makes_no_key(join, project):
    assert join("member").post("/p/shop/keys", {"scope": "all"}).status_code == 400
    assert not project.keys.exists()
