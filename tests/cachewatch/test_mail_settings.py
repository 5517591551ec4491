import pytest

from cachewatch import environment


@pytest.mark.parametrize(
    ("url", "server"),
    [
        ("smtp://mail.test", ("mail.test", 25, "", "", False, False)),
        ("smtp+starttls://me%40a.test:p%2Fw@mail.test", ("mail.test", 587, "me@a.test", "p/w", True, False)),
        ("smtps://me:pw@mail.test", ("mail.test", 465, "me", "pw", False, True)),
        ("smtp://me:pw@mail.test:2525", ("mail.test", 2525, "me", "pw", True, False)),
        ("smtp://me:pw@localhost:2525", ("localhost", 2525, "me", "pw", False, False)),
    ],
)
def test_the_url_gives_the_server_and_a_password_leaves_only_encrypted(monkeypatch, url, server):
    monkeypatch.setenv("CACHEWATCH_EMAIL_URL", url)
    assert environment.mail_server() == server


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EMAIL_URL", "mail.test:25"),
        ("EMAIL_URL", "smtp://me:hunter2/x@mail.test"),
        ("EMAIL_URL", "smtp://me@mail.test"),
        ("EMAIL_FROM", "costs"),
    ],
)
def test_a_bad_value_is_named_and_not_repeated(monkeypatch, name, value):
    monkeypatch.setenv(f"CACHEWATCH_{name}", value)
    with pytest.raises(environment.BadSetting, match=name) as refusal:
        environment.mail_sender()
    assert "hunter2" not in str(refusal.value)
