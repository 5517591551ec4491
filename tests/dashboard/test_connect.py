from ingest.keys import find_key


def test_an_empty_project_shows_a_request_until_a_call_arrives(signed_in, post):
    assert "curl http://testserver/api/v1/calls" in signed_in.get("/p/shop/").text
    stamp = signed_in.get("/p/shop/pulse").json()["stamp"]
    post({})
    assert signed_in.get("/p/shop/pulse").json()["stamp"] != stamp
    assert "Hit rate" in signed_in.get("/p/shop/").text


def test_a_new_key_is_shown_once_inside_the_request(signed_in, project):
    response = signed_in.post("/p/shop/connect")
    secret = response.context["key"]
    assert f"Bearer {secret}" in response.text
    assert "no-store" in response.headers["Cache-Control"]
    assert (find_key(secret).project, find_key(secret).scope) == (project, "ingest")
    assert secret not in signed_in.get("/p/shop/connect").text
    assert project.keys.count() == 1
