import gzip
import json
import random
from collections import Counter
from datetime import UTC

from ingest import files
from ingest.files.occurrences import Occurrences
from ingest.records import Call, Deploy, TaskEnd
from ingest.store import store
from tests.ingest.files.reading import accepted, read, write

UNTIMED = {"model": "gpt-4o", "tokens": {"uncached": 5}}
CALL = UNTIMED | {"timestamp": "2025-06-01T10:00:00Z"}
END = {"type": "task", "task": "t", "outcome": "completed"}
DEPLOY = {"type": "deploy", "release": "r", "timestamp": "2025-06-01T09:00:00Z"}
VALUES = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": "30", "gen_ai.operation.name": "chat"}
ATTRIBUTES = [{"key": key, "value": {"stringValue": value}} for key, value in VALUES.items()]
SPAN = {"traceId": "ab" * 16, "spanId": "cd" * 8, "startTimeUnixNano": str(1_750_000_000 * 10**9)}
EXPORT = {"resourceSpans": [{"scopeSpans": [{"spans": [SPAN | {"attributes": ATTRIBUTES}]}]}]}


def test_type_chooses_the_record(tmp_path):
    records, rejected = read(write(tmp_path / "any.log", CALL, END, DEPLOY))
    assert ([type(record) for record in records], rejected) == ([Call, TaskEnd, Deploy], [])


def test_importing_twice_changes_nothing_and_a_grown_file_adds_only_its_new_lines(tmp_path, project):
    advised = {"model": "m", "usage": {"input_tokens": 1, "iterations": [{"type": "advisor_message"}]}}
    lines = [END, UNTIMED, UNTIMED, CALL, CALL, DEPLOY, END, advised]
    path = write(tmp_path / "a.jsonl", *lines)
    assert store(project, read(path)[0]) == (9, 0)
    assert store(project, read(path)[0]) == (0, 9)
    assert store(project, read(write(path, *lines, CALL))[0]) == (1, 9)


def test_a_call_without_a_time_takes_that_of_the_line_before(tmp_path):
    (timed, untimed), _ = read(write(tmp_path / "a.jsonl", CALL, UNTIMED))
    assert (untimed.at, untimed.timed) == (timed.at, False)


def test_a_bad_line_is_named_and_spares_the_rest(tmp_path):
    lines = ["", "{oops", CALL | {"kind": "odd"}, DEPLOY | {"timestamp": None}, "x" * 21 * 2**20, CALL]
    path = write(tmp_path / "a.jsonl", *lines)
    records, rejected = read(path)
    assert len(records) == 1
    assert [(fault.line, fault.field) for fault in rejected] == [(2, ""), (3, "kind"), (4, "timestamp"), (5, "")]
    assert {fault.file for fault in rejected} == {str(path)}


def test_a_file_saved_on_windows_gives_the_same_records(tmp_path):
    plain = write(tmp_path / "a.jsonl", CALL, CALL)
    (tmp_path / "b.jsonl").write_bytes(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read(tmp_path / "b.jsonl") == read(plain)


def test_a_folder_is_searched_for_json_lines_and_each_file_is_read_once(tmp_path):
    inner = write(tmp_path / "inner" / "a.JSONL", CALL | {"id": "a"})
    (tmp_path / "z.jsonl.gz").write_bytes(gzip.compress(json.dumps(CALL | {"id": "z"}).encode()))
    write(tmp_path / "notes.txt", "hello")
    records, rejected = read(tmp_path, inner)
    assert ([call.id for call in records], rejected) == (["a", "z"], [])


def test_an_unreadable_file_is_named_and_spares_the_rest(tmp_path):
    (tmp_path / "a.gz").write_bytes(b"\x1f\x8b and then no gzip")
    records, rejected = read(tmp_path / "gone", tmp_path / "a.gz", write(tmp_path / "b.jsonl", CALL))
    assert len(records) == 1
    assert [(fault.line, "cannot be read" in fault.message) for fault in rejected] == [(0, True)] * 2


def test_a_long_file_comes_in_chunks_with_progress(tmp_path):
    path = write(tmp_path / "a.jsonl", *[json.dumps(CALL)] * 25_000)
    told = []
    chunks = files.read([path], UTC, told.append)
    first = next(chunks)
    assert 0 < sum(told) < files.total_bytes([path])
    (second,) = chunks
    assert sum(told) == files.total_bytes([path])
    assert (len(first.records), len({call.id for call in first.records + second.records})) == (20_000, 25_000)


def test_occurrences_agree_with_a_plain_counter():
    chance, occurrences, counter = random.Random(3), Occurrences(), Counter()
    for _ in range(60):
        hashes = [2**64 - chance.randint(1, 40) for _ in range(chance.randrange(30))]
        for value, before in zip(hashes, occurrences.add(hashes), strict=True):
            assert before == counter[value]
            counter[value] += 1


def test_gzip_is_told_by_content_and_one_cut_short_keeps_its_whole_lines(tmp_path):
    packed = gzip.compress("".join(json.dumps(CALL | {"id": n}) + "\n" for n in range(3000)).encode())
    (tmp_path / "a").write_bytes(packed[:-200])
    records, (fault,) = read(tmp_path / "a")
    assert len(records) > 2500 and "cannot be read" in fault.message


def test_a_file_of_another_kind_gets_one_message(tmp_path):
    (tmp_path / "a").write_text(json.dumps(CALL), encoding="utf-16")
    _, faults = read(tmp_path / "a", write(tmp_path / "b", "Dear all,", "hello"))
    assert ["UTF-8" in faults[0].message, "neither JSON" in faults[1].message, len(faults)] == [True, True, 2]


def test_an_otlp_export_may_stand_among_records(tmp_path):
    calls = accepted(write(tmp_path / "a", CALL, EXPORT))
    assert [(call.source, call.uncached) for call in calls] == [("file", 5), ("otlp-file", 30)]


def test_lines_of_any_shape_are_read_or_rejected(tmp_path):
    chance = random.Random(5)
    names = "type payload message usage model info input output modelId response result data timestamp sessionId id"
    names = (names + " total_token_usage last_token_usage input_tokens outputBodyJson custom_id schemaType").split()
    leaves = [None, 1, -1, [], [1], "", "assistant", "event_msg", "token_count", "token_usage_record", "session_meta"]
    leaves += ["ModelInvocationLog", CALL["timestamp"]]

    def tree(depth):
        return {
            name: tree(depth - 1) if depth and chance.random() < 0.4 else chance.choice(leaves)
            for name in chance.sample(names, 7)
        }

    records, rejected = read(write(tmp_path / "a", *[tree(3) for _ in range(3000)], CALL | {"id": "last"}))
    assert rejected and "last" in [record.id for record in records]
