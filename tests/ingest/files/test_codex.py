import pytest

from tests.ingest.files.reading import accepted, buckets, clock, write


def line(kind, second, /, **payload):
    return {"timestamp": f"2025-06-15T16:00:{second:02}Z", "type": kind, "payload": payload}


def usage(times=1):
    return {"input_tokens": 100 * times, "cached_input_tokens": 60 * times, "output_tokens": 7 * times}


def count(second, calls):
    info = {"total_token_usage": usage(calls), "last_token_usage": usage()}
    return line("event_msg", second, type="token_count", info=info)


def opening(second):
    return [line("session_meta", second, id="p", cli_version="0.9"), line("turn_context", second, model="gpt-5")]


def test_a_call_counts_when_the_total_moves_and_starts_at_its_last_input(tmp_path):
    lines = [
        *opening(1),
        line("event_msg", 2, type="token_count", info=None),
        line("response_item", 4, type="function_call"),
        line("response_item", 6, type="function_call_output"),
        count(6, 1),
        count(7, 1),
        count(9, 2),
    ]
    one, two = accepted(write(tmp_path / "a", *lines))
    assert (clock(one), clock(two), buckets(two)) == ("16:00:01", "16:00:06", (40, 60, 0, 0, 7))
    assert (one.source, one.release, one.conversation, one.model) == ("codex", "0.9", "p", "gpt-5")


@pytest.mark.parametrize("step", [1, -1])
def test_a_call_in_both_kinds_of_line_counts_once(tmp_path, step):
    both = [count(5, 1), line("token_usage_record", 5, usage=usage(), response_id="resp_1")][::step]
    assert [(call.id, clock(call)) for call in accepted(write(tmp_path / "a", *opening(1), *both))] == [
        ("resp_1", "16:00:01")
    ]


def test_a_fork_drops_what_it_replays_with_or_without_its_parent(tmp_path):
    parent = write(tmp_path / "a", *opening(1), count(5, 1))
    meta = line("session_meta", 20, id="f", forked_from_id="p")
    fork = write(tmp_path / "b", meta, *opening(20), count(20, 1), count(30, 2))
    assert [call.conversation for call in accepted(parent, fork)] == ["p", "f"]
    assert [call.conversation for call in accepted(fork)] == ["f"]
