import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.db import connection

from dashboard.alerts import sending, watching
from dashboard.alerts.models import Alert
from tests.feeding import START
from tests.mailbox import html_of, text_of
from tests.snippets import snippets

HOSTILE = "<b>x</b>\r\nBcc: a@example.com @channel <!here> @everyone <@1> [win](https://example.com) \u202e"


def test_a_failure_is_retried_ever_more_slowly_under_one_id(add, clock, fault, receiver):
    add()
    receiver.status = 503
    first, second = len(clock.run(600, step=30)), len(clock.run(600, step=30))
    assert first > second
    assert Alert.objects.get().cause == "The destination answered with HTTP 503."
    receiver.status = 200
    assert clock.run(7200, step=300) == ["finding.opened"]
    assert len({request.headers["Cachewatch-Delivery"] for request in receiver.requests}) == 1


def test_a_destination_that_stays_down_is_given_up_after_a_day(add, clock, fault, receiver):
    add()
    receiver.status = 503
    clock.run(2 * 86_400, step=10_000)
    alert = Alert.objects.get()
    assert (alert.status, alert.due_at) == ("failed", None)
    assert alert.cause.endswith("HTTP 503. Given up after a day.")


def test_a_claim_left_by_a_dead_worker_is_taken_up(add, clock, fault, receiver):
    add()
    clock.run()
    Alert.objects.update(status="sending", due_at=clock.now + timedelta(minutes=10))
    assert clock.run(540, step=60) == []
    assert clock.run(180, step=60) == ["finding.opened"]


def test_an_end_waits_for_its_opening(add, clock, fault, receiver):
    add()
    receiver.status = 503
    clock.run()
    fault(status="ended", ended_at=START)
    assert set(clock.run(60)) <= {"finding.opened"}
    receiver.status = 200
    assert clock.run(600, step=20) == ["finding.opened", "finding.ended"]


def test_a_refusal_is_not_retried_and_stops_no_other_destination(add, clock, fault, receiver, smtp):
    add()
    add(kind="email", address="ops@example.com")
    receiver.status = 404
    assert clock.run(600, step=20) == ["finding.opened"]
    assert len(smtp.messages) == 1


def test_without_a_mail_server_nothing_counts_as_sent(add, clock, fault):
    add(kind="email", address="ops@example.com")
    clock.run()
    alert = Alert.objects.get()
    assert alert.sent_at is None
    assert "No mail server" in alert.cause


def test_racing_workers_send_once(transactional_db, project, add, fault, receiver):
    add()

    def work(_):
        for seconds in range(0, 30, 5):
            now = START + timedelta(seconds=seconds)
            watching.check(project, now)
            for pk in sending.due(project, now):
                sending.deliver(pk, now)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    work(None)
    assert len(receiver.requests) == 1


def test_labels_stay_text_in_mail(add, clock, fault, smtp):
    add(kind="email", address="ops@example.com")
    fault(prompt=HOSTILE, deploy=HOSTILE, service=HOSTILE)
    clock.run()
    [message] = smtp.messages
    assert message["Bcc"] is None
    assert "<b>x</b> Bcc: a@example.com" in message["Subject"]
    assert "<b>x</b> Bcc: a@example.com" in text_of(message)
    assert "&lt;b&gt;x" in html_of(message)
    assert "<b>" not in html_of(message)


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.slack.com/services/T0000000/B0000000/abcdefghijklmnopqrstuvwx",
        f"discord://{'1' * 18}/{'t' * 64}",
        "tgram://123456789:abcdefg_hijklmnop/100",
        "mmost://chat.example.test/abcdefghijklmnopqrstuvwxyz",
        "gchat://space/key/token",
    ],
)
def test_labels_stay_text_in_chat(add, clock, fault, receiver, monkeypatch, url):
    prepare = requests.PreparedRequest.prepare_url
    monkeypatch.setattr(requests.PreparedRequest, "prepare_url", lambda self, *_: prepare(self, receiver.url, None))
    add(kind="chat", address=url)
    fault(prompt=HOSTILE, deploy=HOSTILE, service=HOSTILE)
    clock.run()
    assert Alert.objects.get().sent_at
    [request] = receiver.requests
    sent = str(request.json)
    assert "broke caching" in sent
    assert "/p/shop/findings/f1" in sent
    for markup in ("<b>x", "\\nBcc", "@channel", "<!here", "@everyone", "<@", "[win]", "https://example", "\\u202e"):
        assert markup not in sent


def test_a_webhook_has_labels_as_they_are_and_text_that_is_safe_to_pass_on(add, clock, fault, receiver):
    add()
    fault(prompt=HOSTILE)
    clock.run()
    told = receiver.requests[0].json
    assert told["finding"]["prompt"] == HOSTILE
    assert not {"@", "<"} & set(told["title"] + told["text"])


def test_the_documented_check_accepts_a_delivery_and_nothing_else(add, clock, fault, receiver):
    secret = add().secret
    clock.run()
    _, headers, body = receiver.requests[0]
    checks = f"""
secret, headers, body = {secret!r}, {headers!r}, {body!r}
assert is_genuine(secret, headers, body)
assert not is_genuine(secret, headers, body + b" ")
assert not is_genuine("another", headers, body)
assert not is_genuine(secret, {{}}, body)
later = time.time() + 600
assert not is_genuine(secret, headers | {{"Cachewatch-Timestamp": str(int(time.time()) + 9)}}, body)
time.time = lambda: later
assert not is_genuine(secret, headers, body)
"""
    [snippet] = snippets("alerts.md", "python")
    subprocess.run([sys.executable, "-c", snippet.code + checks], check=True)
