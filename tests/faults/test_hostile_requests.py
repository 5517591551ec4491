"""Requests made to exhaust a server whose memory is capped. Time is the server's CPU time, which load leaves alone."""

import gzip
import json
import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ingest.limits import MAX_BYTES, MAX_PARTS
from tests.exports import USED, as_protobuf, span, traces
from tests.feeding import call
from tests.processes import PATIENCE_SECONDS, Installation, wait_for

GIGABYTE = 2**30
ROOM = MAX_BYTES - 1000
MOST_CPU_SECONDS = 8
CALLS, LITELLM = ("/api/v1/calls", "application/json"), ("/api/v1/litellm", "application/json")
OTLP_JSON, PROTOBUF = ("/v1/traces", "application/json"), ("/v1/traces", "application/x-protobuf")
SPANS = b'{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}'


class Capped:
    def __init__(self, server, keys):
        self.server, self.key = server, keys.ingest
        self._proc = Path(f"/proc/{server.process.pid}")
        # The threads of analysis, whose stacks count, start with the first job.
        assert self.takes_a_good_request()
        server.settled_summary(keys.read)
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (self.memory("VmData") + GIGABYTE,) * 2)

    def memory(self, name):
        return int(re.search(rf"{name}:\s*(\d+)", (self._proc / "status").read_text())[1]) * 1024

    def cpu_seconds(self):
        user, system = (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def post(self, to, body, **headers):
        headers = {"Content-Type": to[1], "Authorization": f"Bearer {self.key}"} | headers
        with closing(HTTPConnection(urlsplit(self.server.url).netloc, timeout=PATIENCE_SECONDS)) as connection:
            with suppress(ConnectionError):  # it may answer before it has heard everything
                connection.request("POST", to[0], body, headers)
            return connection.getresponse().status

    def takes_a_good_request(self):
        return self.post(CALLS, json.dumps(call(uncached=1))) == 200


@pytest.fixture(scope="module")
def capped(tmp_path_factory, prepared):
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    with closing(Installation(tmp_path_factory.mktemp("capped"))) as installation:
        keys = prepared.copy_to(installation)
        yield Capped(installation.serve(), keys)


@pytest.fixture(autouse=True)
def unharmed(capped):
    yield
    assert capped.takes_a_good_request()
    assert "Traceback" not in capped.server.output


def filled(item, size=ROOM):
    return item * (size // len(item))


def within(payload, *numbers):
    """As a protobuf field of a field of …, the outermost first."""
    for number in reversed(numbers):
        length, size = bytearray(), len(payload)
        while size > 127:
            length.append(size & 127 | 128)
            size >>= 7
        payload = bytes([number << 3 | 2, *length, size]) + payload
    return payload


def almost_too_many(item):
    return item * (MAX_PARTS // sum(map(item.count, b",{[")) - 50)


ADVISED = {
    "model": "m",
    "prompt": "p" * 200,
    "usage": {"input_tokens": 1, "iterations": [{"type": "advisor_message"}] * 100},
}
HOSTILE = {
    "an oversized body": (CALLS, 413, lambda: b" " * (MAX_BYTES + 1)),
    "swollen gzip": (CALLS, 413, lambda: gzip.compress(bytes(2**25)) * 100),
    "swollen gzip as OTLP": (PROTOBUF, 413, lambda: gzip.compress(bytes(2**25)) * 100),
    "a million empty gzip members": (CALLS, 413, lambda: filled(gzip.compress(b""))),
    "gzip padding": (CALLS, 400, lambda: gzip.compress(b"") + bytes(ROOM)),
    "deep arrays": (CALLS, 400, lambda: b"[" * 10**6 + b"]" * 10**6),
    "a deep usage": (CALLS, 400, lambda: b'{"usage":' * 10**6 + b"1" + b"}" * 10**6),
    "a deep LiteLLM payload": (LITELLM, 400, lambda: b'{"metadata":' * 10**6 + b"1" + b"}" * 10**6),
    "deep OTLP JSON": (OTLP_JSON, 400, lambda: SPANS % (b'{"x":' * 10**6 + b"1" + b"}" * 10**6)),
    "deep protobuf groups": (PROTOBUF, 400, lambda: b"\x7b" * 10**6 + b"\x7c" * 10**6),
    "tiny records": (CALLS, 413, lambda: b"[%s{}]" % filled(b"{},")),
    "tiny lines": (CALLS, 413, lambda: b"{}\n" + filled(b"1\n")),
    "one record of tiny parts": (CALLS, 413, lambda: b'{"model":[%s0]}' % filled(b"[],")),
    "one record of as many parts as may be": (CALLS, 400, lambda: b'{"model":[%s0]}' % almost_too_many(b"[[]],")),
    "records that each stand for a hundred": (CALLS, 413, lambda: filled(json.dumps(ADVISED).encode() + b"\n")),
    "tiny JSON spans": (OTLP_JSON, 413, lambda: SPANS % (filled(b"{},") + b"{}")),
    "as many JSON spans as are parsed": (OTLP_JSON, 413, lambda: SPANS % (almost_too_many(b"{},") + b"{}")),
    "nothing but escapes": (OTLP_JSON, 400, lambda: b'"\\ud800%s"' % filled(b"\\\\")),
    "tiny protobuf spans": (PROTOBUF, 413, lambda: within(filled(b"\x12\0"), 1, 2)),
    "tiny protobuf spans with padded tags": (PROTOBUF, 413, lambda: within(filled(b"\x92\0\0"), 1, 2)),
    "tiny protobuf events": (PROTOBUF, 413, lambda: within(filled(b"\x5a\0"), 1, 2, 2)),
}


@pytest.mark.parametrize(("to", "status", "make"), HOSTILE.values(), ids=HOSTILE)
def test_it_is_refused_quickly(capped, to, status, make):
    before = capped.cpu_seconds()
    assert capped.post(to, make()) == status
    assert capped.cpu_seconds() - before < MOST_CPU_SECONDS


def test_a_body_announced_as_huge_is_refused_unread(capped):
    assert capped.post(CALLS, b"", **{"Content-Length": str(100 * GIGABYTE)}) == 413


def test_a_chunked_body_has_the_same_limit(capped):
    assert capped.post(CALLS, iter([json.dumps(call(uncached=1)).encode()])) == 200
    assert capped.post(CALLS, iter([b" " * MAX_BYTES, b"{}"])) == 413


def test_a_deep_attribute_spoils_nothing(capped):
    value = b""
    for _ in range(2000):
        value = within(value, 5, 1)
    deep = within(within(b"gen_ai.request.model", 1) + within(value, 2), 1, 2, 2, 9)
    assert capped.post(PROTOBUF, deep + as_protobuf(traces(span(USED)))) == 200


def test_a_large_honest_export_is_taken(capped):
    attributes = USED | {f"app.{number}": "2" * 30 for number in range(40)}
    assert capped.post(PROTOBUF, as_protobuf(traces(span(attributes))) * 1000) == 200


@pytest.mark.parametrize("name", ["as many JSON spans as are parsed", "tiny protobuf spans", "swollen gzip"])
def test_many_at_once_are_refused_while_good_requests_go_through(capped, name):
    to, status, make = HOSTILE[name]
    body = make()
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(capped.post, to, body) for _ in range(8)]
        wait_for(lambda: any(answer.done() for answer in answers))
        assert capped.takes_a_good_request()
    assert {answer.result() for answer in answers} == {status}


def test_a_flood_of_bad_keys_is_refused_and_locks_no_one_out(capped):
    keys = [f"Bearer cw_{number:064x}" for number in range(400)] + ["Bearer " + "é" * 50_000, "Bearer", "Basic x"]
    before = capped.cpu_seconds()
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda key: capped.post(CALLS, b"{}", Authorization=key), keys)
        assert capped.takes_a_good_request()
    assert set(answers) == {401}
    assert capped.cpu_seconds() - before < MOST_CPU_SECONDS
