import os

from tests.ingest.files.reading import CLAUDE, accepted, clock, write


def line(kind, second, **fields):
    common = {"sessionId": "s", "version": "2.1.0", "cwd": "/private", "uuid": f"u{second}"}
    return common | {"type": kind, "timestamp": f"2025-06-15T16:00:{second:02}Z", **fields}


def answer(name, second, output=3, model="claude-sonnet-4-6", **fields):
    usage = CLAUDE | {"output_tokens": output}
    return line("assistant", second, message={"id": name, "model": model, "usage": usage}, **fields)


def test_a_response_counts_once_at_its_fullest_and_starts_when_it_was_asked_for(tmp_path):
    lines = [
        {"type": "file-history-snapshot", "messageId": "u1"},
        line("user", 1, message={"content": "private \ud83d"}),
        answer("a", 5, parentUuid="u1"),
        line("user", 6),
        answer("a", 7, output=90, parentUuid="u6"),
        answer("b", 8, model="<synthetic>"),
        {"type": "something-new"},
    ]
    (call,) = accepted(write(tmp_path / "s.jsonl", *lines))
    assert (call.output, clock(call), call.timed) == (90, "16:00:01", True)
    assert (call.source, call.release, call.conversation) == ("claude-code", "2.1.0", "s")
    assert "private" not in repr(call)


def test_a_subagent_is_a_conversation_of_its_own_and_takes_nothing_that_it_replays(tmp_path):
    side = {"isSidechain": True, "agentId": "x"}
    subagent = write(tmp_path / "s/subagents/agent-x.jsonl", answer("a", 5, **side), answer("b", 9, **side))
    parent = write(tmp_path / "s.jsonl", answer("a", 5))
    write(tmp_path / "s/subagents/agent-x.meta.json", {"agentType": "Explore"})
    assert [(call.id, call.conversation) for call in accepted(tmp_path)] == [("a", "s"), ("b", "s/x")]
    assert accepted(parent)[0].at < accepted(subagent)[0].at


def test_a_resumed_session_leaves_copied_history_where_it_was(tmp_path):
    os.utime(write(tmp_path / "z.jsonl", answer("a", 5)), (1, 1))
    write(tmp_path / "new.jsonl", answer("a", 5, sessionId="new"), answer("b", 9, sessionId="new"))
    assert [(call.id, call.conversation) for call in accepted(tmp_path)] == [("a", "s"), ("b", "new")]
