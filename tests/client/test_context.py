import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from cachewatch_client import configure, conversation, labels, record, task
from tests.client.mocks import CLAUDE, CLAUDE_USAGE

RESPONSE = {"model": CLAUDE["model"], "usage": CLAUDE_USAGE}


def test_the_innermost_label_wins_and_a_stream_keeps_those_of_its_start(claude, sent):
    with conversation(81), labels(prompt="outer"), labels(prompt="inner"):
        stream = claude.messages.create(**CLAUDE, stream=True)
    list(stream)
    claude.messages.create(**CLAUDE)
    assert [(call["prompt"], call.get("conversation")) for call in sent()] == [("inner", "81"), ("chat", None)]


def test_a_task_ends_as_its_block_does_unless_it_is_told(collector, sent):
    with task("plain"):
        record(RESPONSE)
    with pytest.raises(KeyError), task("raised"):
        raise KeyError
    with task("told") as told:
        told.fail()
    with pytest.raises(KeyError), task("done first") as done:
        done.complete()
        raise KeyError
    with task("open") as unfinished:
        unfinished.leave_open()
    assert sent()[0]["task"] == "plain"
    outcomes = {end["task"]: end["outcome"] for end in collector.tasks}
    assert outcomes == {"plain": "completed", "raised": "failed", "told": "failed", "done first": "completed"}


def test_threads_and_asyncio_tasks_keep_their_own_labels(sent):
    together = Barrier(2)

    def in_thread(name):
        with conversation(name):
            together.wait()
            record(RESPONSE, route=name)
            together.wait()

    async def in_task(name):
        async with conversation(name):
            await asyncio.sleep(0)
            record(RESPONSE, route=name)

    async def both():
        await asyncio.gather(in_task("c"), in_task("d"))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(in_thread, "ab"))
    asyncio.run(both())
    assert {call["route"]: call["conversation"] for call in sent()} == {name: name for name in "abcd"}


def test_the_release_comes_from_an_argument_or_else_the_environment(collector, sent, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "9f2c1ab")
    record(RESPONSE)
    configure(collector.url, "key", release="v2")
    record(RESPONSE)
    assert [call["release"] for call in sent()] == ["9f2c1ab", "v2"]


def test_a_bad_label_does_not_cost_the_call(sent, caplog):
    record(RESPONSE, route="x" * 300, promt="chat")
    assert sent()[0]["route"] == "x" * 200
    assert "unknown label 'promt'" in caplog.text
