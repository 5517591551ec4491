"""Sends one message to one address, and says plainly why it could not."""

import smtplib
from collections.abc import Mapping
from contextlib import suppress
from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend

NOT_CONFIGURED = "No mail server is set. Set CACHEWATCH_EMAIL_URL."
_LONGEST_ANSWER = 300
_SIGN_IN_FIRST = 530


class Failure(Exception):
    """Its text is the cause, fit to show."""


class TemporaryFailure(Failure):
    """Trying again may help, if only once the mail settings are put right."""


class Unconfirmed(TemporaryFailure):
    """The line dropped part way, so the server may have the message."""


class PermanentFailure(Failure):
    """The server will not take this message for this address."""


class Bounce(PermanentFailure):
    """The address itself is refused."""


def is_configured() -> bool:
    return bool(settings.EMAIL_HOST)


def domain() -> str:
    """The sender's domain, for a Message-ID."""
    return parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]


def send(to: str, subject: str, text: str, html: str | None = None, headers: Mapping[str, str] | None = None) -> None:
    if not is_configured():
        raise TemporaryFailure(NOT_CONFIGURED)
    usual = {"Message-ID": make_msgid(domain=domain()), "Auto-Submitted": "auto-generated"}
    message = EmailMultiAlternatives(" ".join(subject.split()), text, to=[to], headers=usual | dict(headers or {}))
    if html:
        message.attach_alternative(html, "text/html")
    server = EmailBackend()
    try:
        _connect(server)
        _hand_over(server, message)
    finally:
        # A message that was accepted is sent, however the goodbye goes.
        with suppress(OSError):
            server.close()


def _connect(server: EmailBackend) -> None:
    place = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        server.open()
    except smtplib.SMTPAuthenticationError as error:
        raise TemporaryFailure(f"The mail server at {place} refused the user and password.") from error
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise TemporaryFailure(f"Cannot use the mail server at {place}: {cause}.") from error


def _hand_over(server: EmailBackend, message: EmailMultiAlternatives) -> None:
    try:
        if not server.send_messages([message]):
            raise Bounce("The address is empty.")
    except smtplib.SMTPRecipientsRefused as error:
        [(code, words)] = error.recipients.values()
        # A refusal to relay is about our settings, and says nothing of the address.
        is_ours = code == _SIGN_IN_FIRST or words.startswith(b"5.7.") or b"relay" in words.lower()
        raise (Bounce if code >= 500 and not is_ours else TemporaryFailure)(_refusal("address", code, words)) from error
    except smtplib.SMTPSenderRefused as error:
        raise TemporaryFailure(_refusal("sender (CACHEWATCH_EMAIL_FROM)", error.smtp_code, error.smtp_error)) from error
    except smtplib.SMTPResponseException as error:
        kind = PermanentFailure if error.smtp_code >= 500 else TemporaryFailure
        raise kind(_refusal("message", error.smtp_code, error.smtp_error)) from error
    except OSError as error:
        raise Unconfirmed("The mail server stopped answering before it confirmed the message.") from error
    except ValueError as error:
        raise PermanentFailure("The address or a header cannot be used in an email.") from error


def _refusal(what: str, code: int, words: bytes | str) -> str:
    said = words.decode(errors="replace") if isinstance(words, bytes) else words
    plain = " ".join("".join(each if each.isprintable() else " " for each in said).split())
    return f"The mail server refused the {what}: {code} {plain[:_LONGEST_ANSWER]}"
