"""How fast calls go in, by each way in, and how soon they are in the figures."""

import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgspec

from benchmarks import load, traffic
from benchmarks.servers import Mlflow, installed, running, scratch
from benchmarks.spans import SPANS, Batches

SUSTAINED = 5000


def burst(server, batches, seconds, first=0):
    """Spans a second, each of them checked to be stored, and bytes on disk for each."""
    stored, disk = server.stored(), server.disk()
    sent, taken = load.post_for(seconds, server.url, "/v1/traces", server.otlp, batches, first=first)
    began = time.monotonic()
    added = server.stored() - stored
    assert added == sent * SPANS, f"{server.name} stored {added:,} of {sent * SPANS:,}"
    rate, size = added / taken, (server.disk() - disk) / added
    print(f"  {server.name}: {rate:,.0f} spans/s, {size:,.0f} B each; settled {time.monotonic() - began:.0f} s later")
    return rate, size


def against_mlflow(options):
    batches = Batches(days=30)
    with running(options) as ours:
        time.sleep(3)
        print(f"  Cachewatch: starts in {ours.start_seconds:.1f} s, idles in {ours.memory_mb('VmRSS'):,.0f} MB")
        rate, size = burst(ours, batches, options.seconds)
        print(f"  Cachewatch: peak memory {ours.memory_mb():,.0f} MB")
    with scratch(options.postgres) as place, Mlflow(*place, options.mlflow) as theirs:
        their_rate, their_size = burst(theirs, batches, options.seconds)
    print(f"  {rate / their_rate:.1f} times MLflow's rate, on 1/{their_size / size:.0f} of its disk")


def json_requests(options):
    calls = [record for record in traffic.one_service(days=1) if "usage" in record]
    for size in (1000, 1):
        # A placeholder in each id, so that no request repeats another.
        body = msgspec.json.encode([call | {"id": f"########-{call['id']}"} for call in calls[:size]])
        with running(options) as server:
            sent, taken = load.post_for(
                options.seconds / 3,
                server.url,
                "/api/v1/calls",
                server.writer,
                lambda n, body=body: body.replace(b"########", b"%08d" % n),
            )
            assert server.stored() == sent * size
        print(f"  {size:,} a request: {sent * size / taken:,.0f} calls a second")


def sustained(options):
    with running(options) as server:
        keep_pace(server, options.seconds * 4)


def keep_pace(server, seconds):
    """Send current calls steadily, and time how long marked calls among them take to show."""
    waits, end = [], time.monotonic() + seconds
    with steady_traffic(server):
        while (began := time.monotonic()) < end:
            mark = f"probe-{time.time_ns()}"
            call = {"model": "gpt-4.1", "prompt": "probe", "prompt_version": mark, "tokens": {"uncached": 1}}
            load.request(load.connect(server.url), "POST", "/api/v1/calls", json.dumps(call), server.writer)
            while not server.summary(f"range=1h&prompt_version={mark}")["totals"]["calls"]:
                time.sleep(0.25)
            waits.append(time.monotonic() - began)
            time.sleep(2)
    began = time.monotonic()
    server.stored()
    print(
        f"  a new call showed in {sorted(waits)[len(waits) // 2]:.1f} s (median) and {max(waits):.1f} s (worst); "
        f"settled {time.monotonic() - began:.0f} s later; peak memory {server.memory_mb():,.0f} MB"
    )


@contextmanager
def steady_traffic(server):
    stop = threading.Event()
    target = server.url, "/v1/traces", server.otlp, Batches(days=0)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(
            load.post_for, math.inf, *target, per_second=SUSTAINED / SPANS, first=time.time_ns(), stop=stop
        )
        try:
            yield
        finally:
            stop.set()
    sent, taken = sending.result()
    print(f"  sent {sent * SPANS / taken:,.0f} calls a second for {taken:.0f} s")


def commands(options):
    with installed(options) as installation:
        small, large = installation.folder / "small.jsonl", installation.folder / "large.jsonl"
        traffic.write(large, days=9)
        with large.open() as lines:
            small.write_text("".join(next(lines) for _ in range(1000)))
        for title, *arguments in (
            ("analyze, 1,000 records", "analyze", small),
            ("analyze, 1 million calls", "analyze", large),
            ("import, 1 million calls", "import", "--project", "shop", large),
            ("rebuild, 1 million calls", "rebuild"),
        ):
            print("  {}: {:.1f} s, {:,.0f} MB".format(title, *installation.run(*arguments)))


def awkward(options):
    """Each call in a conversation of its own and on a route of its own, among 10,000 tenants."""
    now, size = time.time(), 1000

    def body(number):
        tokens = {"uncached": 300, "cache_read": 6000, "output": 90}
        return msgspec.json.encode(
            [
                {"id": f"call-{n}", "timestamp": now - 86_400 + n / 20, "model": "claude-sonnet-4-6", "tokens": tokens}
                | {
                    "prompt": f"prompt-{n % 7}",
                    "conversation": f"c{n}",
                    "route": f"/orders/{n}",
                    "tenant": f"t{n * 7919 % 10_000}",
                }
                for n in range(number * size, (number + 1) * size)
            ]
        )

    with running(options) as server:
        began, connection = time.monotonic(), load.connect(server.url)
        for number in range(1000):
            load.request(connection, "POST", "/api/v1/calls", body(number), server.writer)
        assert server.stored() == 1000 * size
        print(f"  1 million calls in the figures after {time.monotonic() - began:.0f} s, {server.memory_mb():,.0f} MB")
        for label in ("route", "tenant"):
            _, median, _ = load.milliseconds(lambda label=label: server.summary(f"group_by={label}"), 5)
            print(f"  summary by {label}: {median:.0f} ms")
