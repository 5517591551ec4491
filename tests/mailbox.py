"""A real SMTP server on loopback."""

import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller

HANG_UP = "421 Hanging up"


class Mailbox:
    """`messages` holds what arrived, `url` is for CACHEWATCH_EMAIL_URL, and `stop` and `start` make an outage.

    `refusals` maps an address to the answer that it gets, such as "550 No such user" or HANG_UP.
    """

    def __init__(self, **options):
        self.messages, self.refusals = [], {}
        self.hangs_up = False  # after taking a message, and before saying so
        self._options, self._controller = options, None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="mailbox", **self._options)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    def to(self, address):
        return [message for message in self.messages if message["To"] == address]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address) == HANG_UP:
            server.transport.abort()
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        if self.hangs_up:
            server.transport.abort()
        return "250 OK"


def text_of(message):
    return message.get_body(["plain"]).get_content().replace("\r\n", "\n")


def html_of(message):
    return message.get_body(["html"]).get_content().replace("\r\n", "\n")


@pytest.fixture
def smtp(settings):
    """A running Mailbox, which this process's mail goes to."""
    mailbox = Mailbox()
    mailbox.start()
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
    yield mailbox
    mailbox.stop()
