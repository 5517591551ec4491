from dashboard import accounts

PASSWORD = "a long enough phrase"
NEW = {"change": "password", "new_password1": "another long phrase", "new_password2": "another long phrase"}


def test_a_new_address_needs_the_password(join):
    viewer = join("viewer")
    for password, address in (("wrong", "viewer@example.com"), (PASSWORD, "new@example.com")):
        viewer.post("/account", {"change": "email", "email": "new@example.com", "password": password})
        viewer.user.refresh_from_db()
        assert viewer.user.email == address


def test_a_new_password_needs_the_old_and_ends_only_other_sessions(join, client):
    viewer = join("viewer")
    client.force_login(viewer.user)
    assert "not your current password" in viewer.post("/account", NEW | {"old_password": "wrong"}).text
    viewer.post("/account", NEW | {"old_password": PASSWORD})
    assert (viewer.get("/account").status_code, client.get("/account").status_code) == (200, 302)


def test_the_demo_visitor_can_try_everything_without_a_password(client, project):
    client.get(accounts.demo_path())
    assert client.post("/account", {"change": "email", "email": "new@example.com"}).status_code == 302
    assert client.post("/account", NEW).status_code == 302
    for path in ("/projects/new", "/p/shop/keys", "/p/shop/settings/delete", "/p/shop/health/purge"):
        assert client.get(path).status_code == 200
