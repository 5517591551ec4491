"""The time that `watch` adds to a call: python -m benchmarks.client

The real SDK talks to an in-memory transport, watched and unwatched by turns. Records go to a local sink.
"""

import json
import statistics
import time
from typing import Any

import anthropic
import httpx2

from cachewatch_client import configure, flush, watch
from cachewatch_client.fingerprint import fingerprint
from tests.client.mocks import CLAUDE_USAGE, Collector, claude_events, sse

ROUNDS = 500
STREAMED_EVENTS = 200


def request_of(kilobytes: int) -> dict[str, Any]:
    """Half of it is the system prompt, and the rest is messages of 1 KB."""
    text = "Some words of a prompt.\n" * 42
    messages = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn in range(kilobytes // 2)]
    return {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": text * len(messages), "messages": messages}


def client_answering(pieces: list[bytes]) -> anthropic.Anthropic:
    headers = {"Content-Type": "application/json"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=iter(pieces)))
    return anthropic.Anthropic(api_key="key", http_client=httpx2.Client(transport=transport))


def added_ms(pieces: list[bytes], request: dict[str, Any]) -> str:
    original = client_answering(pieces)
    times: dict[anthropic.Anthropic, list[float]] = {original: [], watch(original, prompt="benchmark"): []}
    for _ in range(ROUNDS):
        for client, taken in times.items():
            started = time.perf_counter()
            list(client.messages.create(**request))
            taken.append((time.perf_counter() - started) * 1000)
    flush()
    before, after = map(statistics.median, times.values())
    return f"{after - before:.2f} ms added to {before:.2f} ms"


def hashing_ms(request: dict[str, Any]) -> float:
    body = json.dumps(request).encode()
    started = time.thread_time()
    for _ in range(100):
        fingerprint(json.loads(body))
    return (time.thread_time() - started) * 10


def main() -> None:
    sink = Collector()
    configure(sink.url, "key")
    message = [json.dumps({"id": "a", "content": [], "usage": CLAUDE_USAGE}).encode()]
    for kilobytes in (100, 1000):
        request = request_of(kilobytes)
        print(f"{kilobytes} KB: {added_ms(message, request)}; {hashing_ms(request):.2f} ms of background hashing")
    events = sse(claude_events({"id": "a"}))
    events[2:3] *= STREAMED_EVENTS
    print(f"100 KB, {STREAMED_EVENTS} streamed events: {added_ms(events, request_of(100) | {'stream': True})}")


if __name__ == "__main__":
    main()
