import re
from datetime import timedelta

import pytest
from django.contrib.auth.tokens import default_token_generator
from django.db.models import F
from django.test import Client

from dashboard.models import ResetRequest
from dashboard.team import resets, tasks
from tests.mailbox import text_of

NEW = {"new_password1": "another long phrase", "new_password2": "another long phrase"}


@pytest.fixture
def ask(client, smtp, monkeypatch, db):
    monkeypatch.setattr(tasks.send_reset, "delay", tasks.send_reset)
    return lambda address: client.post("/password", {"email": address})


def test_a_mailed_link_sets_the_password_once_and_ends_other_sessions(ask, smtp, join, client, settings):
    settings.BASE_URL = "https://costs.example.com"
    elsewhere = join("member")
    ask("Member@example.com")
    link = re.search(r"https://costs\.example\.com(/\S+)", text_of(smtp.to("member@example.com")[0]))[1]
    assert client.post(client.get(link).url, NEW, follow=True).redirect_chain[-1][0] == "/p/shop/"
    assert elsewhere.get("/p/shop/").status_code == 302
    assert "no longer works" in Client().get(link).text


def test_a_link_lasts_an_hour(join, client, monkeypatch):
    link, later = resets.link(join("member").user), default_token_generator._now() + timedelta(minutes=61)
    monkeypatch.setattr(default_token_generator, "_now", lambda: later)
    assert "no longer works" in client.get(link).text


def test_known_and_unknown_addresses_get_the_same_pages_and_the_same_limit(ask, smtp, join):
    join("member")
    known, unknown = ([ask(f"{name}@example.com") for _ in range(4)] for name in ("member", "nobody"))
    assert [each.status_code for each in known] == [each.status_code for each in unknown] == [200, 200, 200, 429]
    assert known[0].text.replace("member@", "nobody@") == unknown[0].text
    assert len(smtp.messages) == 3
    ResetRequest.objects.update(asked_at=F("asked_at") - timedelta(minutes=61))
    assert ask("member@example.com").status_code == 200


def test_with_no_mail_server_the_page_says_so(client, db):
    for response in (client.get("/password"), client.post("/password", {"email": "member@example.com"})):
        assert "No mail server is set" in response.text and "<form" not in response.text
