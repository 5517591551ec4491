import html
import re
import shlex

from django.urls import resolve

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


def test_every_address_in_a_snippet_is_served(signed_in, project):
    paths = set(re.findall(r"http://testserver(/\S+)", signed_in.get("/p/shop/connect").text))
    assert {resolve(path).url_name for path in paths} == {
        f"ingest-{name}" for name in ("calls", "deploys", "traces", "litellm")
    }


def test_a_project_name_stays_one_word_of_the_import_command(signed_in, project):
    project.name = "Ada's $(app) <b>"
    project.save()
    command = re.search(r"cachewatch import [^<]+", signed_in.get("/p/shop/connect").text)[0]
    assert shlex.split(html.unescape(command))[2:] == ["--project", project.name, "calls.jsonl"]
