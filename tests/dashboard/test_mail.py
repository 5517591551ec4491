import pytest

from dashboard import mail
from tests.mailbox import html_of, text_of


def test_a_message_arrives_with_both_parts_and_a_subject_of_one_line(smtp):
    mail.send("ops@example.com", "Bill\r\nBcc: other@example.com", "Café", "<b>Café</b>", {"X-Kind": "report"})
    [message] = smtp.messages
    assert (message["Subject"], message["Bcc"], message["X-Kind"]) == ("Bill Bcc: other@example.com", None, "report")
    assert (text_of(message).strip(), html_of(message).strip()) == ("Café", "<b>Café</b>")


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ("550 5.1.1 No such user", mail.Bounce),
        ("451 Try later", mail.TemporaryFailure),
        ("554 5.7.1 Relay access denied", mail.TemporaryFailure),
        ("530 Authentication required", mail.TemporaryFailure),
    ],
)
def test_only_a_refusal_of_the_address_itself_is_a_bounce(smtp, answer, kind):
    smtp.refusals["ops@example.com"] = answer
    with pytest.raises(kind, match=answer):
        mail.send("ops@example.com", "Bill", "Text")


def test_a_server_that_is_down_is_named(smtp):
    smtp.stop()
    with pytest.raises(mail.TemporaryFailure, match=f"{smtp.port}: Connection refused"):
        mail.send("ops@example.com", "Bill", "Text")


def test_a_line_that_drops_after_the_message_leaves_it_unconfirmed(smtp):
    smtp.hangs_up = True
    with pytest.raises(mail.Unconfirmed):
        mail.send("ops@example.com", "Bill", "Text")


def test_with_no_server_nothing_passes_for_sent():
    with pytest.raises(mail.TemporaryFailure, match="CACHEWATCH_EMAIL_URL"):
        mail.send("ops@example.com", "Bill", "Text")
