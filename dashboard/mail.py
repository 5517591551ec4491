"""Sends one message to one address, and says plainly why it could not."""

import smtplib
from collections.abc import Mapping
from contextlib import suppress
from email.utils import make_msgid, parseaddr
from typing import cast

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address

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
    try:
        address = sanitize_address(to, "utf-8")
        content = message.message().as_bytes(linesep="\r\n")  # type: ignore[call-arg]
    except ValueError as error:
        raise PermanentFailure("The address or a header cannot be used in an email.") from error
    server = EmailBackend()
    try:
        _hand_over(_announce(server, address), content)
    finally:
        # A message that was accepted is sent, however the goodbye goes.
        with suppress(OSError):
            server.close()


def _announce(server: EmailBackend, address: str) -> smtplib.SMTP:
    """The steps before the message, after whose failure it has surely not arrived."""
    place = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        server.open()
        line = cast(smtplib.SMTP, server.connection)
        line.ehlo_or_helo_if_needed()
        code, words = line.mail(settings.DEFAULT_FROM_EMAIL)
        if code >= 300:
            raise TemporaryFailure(_refusal(f"sender {parseaddr(settings.DEFAULT_FROM_EMAIL)[1]}", code, words))
        code, words = line.rcpt(address)
    except smtplib.SMTPAuthenticationError as error:
        raise TemporaryFailure(f"The mail server at {place} refused the user and password.") from error
    except smtplib.SMTPResponseException as error:
        raise TemporaryFailure(_refusal("connection", error.smtp_code, error.smtp_error)) from error
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise TemporaryFailure(f"Cannot use the mail server at {place}: {cause}.") from error
    if code >= 300:
        # A refusal to relay is about our settings, and says nothing of the address.
        is_ours = code == _SIGN_IN_FIRST or words.startswith(b"5.7.") or b"relay" in words.lower()
        raise (Bounce if code >= 500 and not is_ours else TemporaryFailure)(_refusal("address", code, words))
    return line


def _hand_over(line: smtplib.SMTP, content: bytes) -> None:
    words: bytes | str
    try:
        code, words = line.data(content)
    except smtplib.SMTPDataError as error:
        code, words = error.smtp_code, error.smtp_error
    except OSError as error:
        raise Unconfirmed("The mail server stopped answering before it confirmed the message.") from error
    if code != 250:
        raise (PermanentFailure if code >= 500 else TemporaryFailure)(_refusal("message", code, words))


def _refusal(what: str, code: int, words: bytes | str) -> str:
    said = words.decode(errors="replace") if isinstance(words, bytes) else words
    plain = " ".join("".join(each if each.isprintable() else " " for each in said).split())
    return f"The mail server refused the {what}: {code} {plain[:_LONGEST_ANSWER]}"
