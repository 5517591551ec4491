import logging
import socket

import pytest
import requests
from apprise.manager_plugins import NotificationManager

from cachewatch import environment
from dashboard.alerts import addresses, chat, guard, webhook
from dashboard.alerts.messages import Message
from dashboard.mail import PermanentFailure, TemporaryFailure
from tests.receiver import Receiver


def by_webhook(place):
    webhook.send(f"http://{place}/s3cret", "key", "id", {})


def by_chat(place):
    chat.send(f"json://{place}/s3cret", "test", Message("Title", ["Line"], "link"))


either_way = pytest.mark.parametrize("send", [by_webhook, by_chat])


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("192.0.0.100", "255.255.255.255", "::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::"),
    ],
)
def test_an_address_that_is_not_public_is_not_allowed(address):
    assert not addresses.is_allowed(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"])
def test_a_public_address_is_allowed(address):
    assert addresses.is_allowed(address)


@pytest.mark.parametrize(
    ("value", "allowed"),
    [("", []), ("Off", []), ("on", ["10.0.0.1", "::1", "127.0.0.1"]), ("10.0.0.0/8, ::1", ["10.0.0.1", "::1"])],
)
def test_an_operator_allows_networks(monkeypatch, settings, value, allowed):
    monkeypatch.setenv("CACHEWATCH_PRIVATE_DESTINATIONS", value)
    settings.PRIVATE_DESTINATIONS = environment.private_destinations()
    assert [each for each in ("10.0.0.1", "::1", "127.0.0.1") if addresses.is_allowed(each)] == allowed


def test_a_bad_network_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("CACHEWATCH_PRIVATE_DESTINATIONS", "intranet")
    with pytest.raises(environment.BadSetting, match="CACHEWATCH_PRIVATE_DESTINATIONS"):
        environment.private_destinations()


@either_way
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_when_connecting(receiver, settings, send, host):
    send(f"{host}:{receiver.server_port}")
    settings.PRIVATE_DESTINATIONS = []
    with pytest.raises(PermanentFailure, match="private or local"):
        send(f"{host}:{receiver.server_port}")
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(("send", "cause"), [(by_webhook, "redirect"), (by_chat, "private or local")])
def test_a_redirect_does_not_reach_a_refused_address(receiver, send, cause):
    with Receiver("127.0.0.2") as inside:
        receiver.status, receiver.location = 307, inside.url
        with pytest.raises(PermanentFailure, match=cause):
            send(receiver.place)
        assert (len(receiver.requests), inside.requests) == (1, [])


@either_way
def test_a_name_that_resolves_differently_later_is_refused(receiver, monkeypatch, send):
    with Receiver("127.0.0.2") as inside:
        answers = iter([receiver.server_address, inside.server_address])
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda *_: [(socket.AF_INET, socket.SOCK_STREAM, 6, "", next(answers))]
        )
        send("hooks.example.test")
        with pytest.raises(PermanentFailure, match="private or local"):
            send("hooks.example.test")
        assert (len(receiver.requests), inside.requests) == (1, [])


@either_way
def test_a_proxy_is_no_way_round(receiver, monkeypatch, send):
    monkeypatch.setenv("http_proxy", receiver.url)
    monkeypatch.setenv("no_proxy", "example.test")
    with Receiver("127.0.0.2") as inside, pytest.raises(PermanentFailure, match="private or local"):
        send(inside.place)
    assert receiver.requests == []


@either_way
def test_an_answer_that_trickles_is_cut_off(receiver, monkeypatch, send):
    monkeypatch.setattr(guard, "PATIENCE_SECONDS", 0.3)
    receiver.trickles = True
    with pytest.raises(TemporaryFailure, match="did not answer"):
        send(receiver.place)


@either_way
def test_neither_errors_nor_logs_hold_the_url(receiver, capfd, send):
    heard = []
    handler = logging.Handler()
    handler.emit = lambda record: heard.append(record.getMessage())
    logging.root.addHandler(handler)
    try:
        receiver.__exit__()
        with pytest.raises(TemporaryFailure, match="could not be reached") as failure:
            send(receiver.place)
    finally:
        logging.root.removeHandler(handler)
    assert "s3cret" not in f"{failure.value} {failure.value.__cause__} {heard} {capfd.readouterr()}"


@either_way
def test_a_malformed_answer_logs_no_url(receiver, caplog, send):
    receiver.location = "x\r\nnot a header"
    send(receiver.place)
    assert "s3cret" not in caplog.text


def test_other_connections_are_left_alone(receiver, settings):
    by_webhook(receiver.place)
    settings.PRIVATE_DESTINATIONS = []
    assert requests.get(receiver.url, proxies={"http": ""}).text == "ok"


def test_only_services_that_use_http_alone_are_allowed():
    allowed = {kind.__name__ for kind in NotificationManager().plugins() if chat.speaks_only_http(kind)}
    assert allowed >= {f"Notify{name}" for name in ("Slack", "Discord", "Telegram", "Workflows", "PagerDuty", "Matrix")}
    assert not allowed & {f"Notify{name}" for name in ("Syslog", "RSyslog", "DBus", "Email", "MQTT", "CUPS", "FCM")}
