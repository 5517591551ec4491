import ssl
import subprocess

import pytest
from aiosmtpd.smtp import AuthResult

from dashboard import mail
from tests.mailbox import HANG_UP, Mailbox, html_of, text_of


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


def test_a_line_that_drops_before_the_message_leaves_no_doubt(smtp):
    smtp.refusals["ops@example.com"] = HANG_UP
    with pytest.raises(mail.TemporaryFailure) as failure:
        mail.send("ops@example.com", "Bill", "Text")
    assert not isinstance(failure.value, mail.Unconfirmed)


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(("setting", "option"), [("EMAIL_USE_TLS", "tls_context"), ("EMAIL_USE_SSL", "ssl_context")])
def test_encrypted_mail_needs_a_trusted_certificate_and_the_password(settings, tmp_path, monkeypatch, setting, option):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"right", handled=False)

    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mailbox -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    mailbox = Mailbox(authenticator=check, auth_require_tls=False, **{option: context})
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "me", "wrong"
    setattr(settings, setting, True)
    mailbox.start()
    try:
        with pytest.raises(mail.TemporaryFailure, match="certificate"):
            mail.send("ops@example.com", "Bill", "Text")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(mail.TemporaryFailure, match="refused the user and password"):
            mail.send("ops@example.com", "Bill", "Text")
        settings.EMAIL_HOST_PASSWORD = "right"
        mail.send("ops@example.com", "Bill", "Text")
    finally:
        mailbox.stop()
    assert len(mailbox.messages) == 1
