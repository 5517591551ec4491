import subprocess
import sys

import pytest

from cachewatch_client import flush, outbox, record
from tests.client.mocks import CLAUDE, CLAUDE_USAGE
from tests.processes import wait_for

RESPONSE = {"model": CLAUDE["model"], "usage": CLAUDE_USAGE}
APP = f"""
import multiprocessing, os, sys
from cachewatch_client import record
def call(name):
    record({RESPONSE}, route=name)
call("parent")
"""


def run(code, env):
    return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True, timeout=60)


def test_a_batch_is_retried_in_the_background_with_the_same_ids(collector):
    collector.refusals = [(503, {})]
    for _ in range(3):
        record(RESPONSE)
    wait_for(lambda: len(collector.calls) == 3)
    assert collector.requests[1].startswith(collector.requests[0])
    assert len({call["id"] for call in collector.calls}) == 3


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        ((401, {}), "CACHEWATCH_KEY"),
        ((302, {}), "CACHEWATCH_URL"),
        ((200, {"some": "other site"}), "CACHEWATCH_URL"),
        ((400, {"rejected": [{"index": 0, "field": "kind", "message": "is unknown"}]}), "kind is unknown"),
    ],
)
def test_a_refusal_is_logged_and_not_retried(answer, logged, collector, sent, caplog):
    collector.refusals = [answer]
    record(RESPONSE)
    assert (sent(), len(collector.requests)) == ([], 1)
    assert "dropped 1 record" in caplog.text
    assert logged in caplog.text


def test_memory_is_bounded_while_the_server_is_down(collector, sent, caplog, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_RECORDS", 5)
    collector.refusals = [(503, {})] * 99
    for _ in range(8):
        record(RESPONSE)
    assert not flush(0.1)
    collector.refusals.clear()
    assert len(sent()) == 5
    assert "dropped 3 record(s): 5 were already waiting" in caplog.text


def test_a_request_too_large_to_hold_loses_only_its_fingerprint(claude, sent, caplog, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_BODY_BYTES", 10)
    claude.messages.create(**CLAUDE)
    assert "fingerprint" not in sent()[0]
    assert "dropped 1 fingerprint" in caplog.text


@pytest.mark.parametrize(
    "child",
    [
        "os.wait() if os.fork() else call('child')",
        "child = multiprocessing.get_context('fork').Process(target=call, args=['child']); child.start(); child.join()",
    ],
)
def test_parent_and_child_each_send_their_own_calls_at_exit(child, app_env, collector):
    assert run(APP + child, app_env).stderr == ""
    assert sorted(call["route"] for call in collector.calls) == ["child", "parent"]


def test_an_app_exits_cleanly_while_the_server_is_down(app_env, collector):
    collector.refusals = [(503, {})] * 99
    assert "dropped 1 record(s) at exit: the server answered 503" in run(APP, app_env).stderr
