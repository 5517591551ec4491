"""Local stand-ins for the providers, and for a Cachewatch server that can be made to misbehave."""

import base64
import gzip
import itertools
import json
import struct
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CLAUDE = {"model": "claude-sonnet-4-6", "max_tokens": 50, "messages": [{"role": "user", "content": "a secret"}]}
CHAT = {"model": "gpt-5", "messages": CLAUDE["messages"]}
CLAUDE_USAGE = {
    "input_tokens": 5,
    "cache_read_input_tokens": 2000,
    "cache_creation_input_tokens": 0,
    "output_tokens": 9,
}
CHAT_USAGE = {"prompt_tokens": 2005, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 2000}}
RESPONSES_USAGE = {"input_tokens": 2005, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 2000}}
ANSWER = '{"word": "hello"}'


class Mock:
    def __init__(self):
        self.requests = []
        self.refusals = []
        self.pause = 0
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.headers["Content-Encoding"] == "gzip":
                    body = gzip.decompress(body)
                mock.requests.append(body)
                status, answer = mock.refusals.pop(0) if mock.refusals else (200, mock.answer(self.path, body))
                streamed = isinstance(answer, list)
                self.send_response(status)
                self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
                self.end_headers()
                for piece in answer if streamed else [json.dumps(answer).encode()]:
                    time.sleep(mock.pause)
                    self.wfile.write(piece)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Collector(Mock):
    def __init__(self):
        super().__init__()
        self.calls, self.tasks = [], []

    def answer(self, path, body):
        getattr(self, path.rpartition("/")[2]).extend(map(json.loads, body.splitlines()))
        return {"rejected": []}


class Provider(Mock):
    def __init__(self):
        super().__init__()
        self.extra = {}
        self._numbers = itertools.count(1)

    def answer(self, path, body):
        request, path = json.loads(body), path.partition("?")[0]
        head = {"id": f"id_{next(self._numbers)}", "model": request.get("model", CLAUDE["model"]), **self.extra}
        if path.endswith("/count_tokens"):
            return {"input_tokens": 5}
        if path.endswith("/embeddings"):
            return {"model": head["model"], "data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 4}}
        if path.endswith("/completions"):
            return _chat(head, request)
        if path.endswith("/responses"):
            return _responses(head, request)
        if path.endswith("response-stream"):
            return [frame(event) for event in claude_events(head)]
        if request.get("stream"):
            return sse(claude_events(head))
        return head | {"role": "assistant", "content": [{"type": "text", "text": ANSWER}], "usage": CLAUDE_USAGE}


def sse(events):
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    return [f"{name}data: {json.dumps(event)}\n\n".encode() for name, event in zip(names, events, strict=True)]


def frame(event):
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    headers = b"\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
    sizes = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = sizes + struct.pack(">I", zlib.crc32(sizes)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def claude_events(head, first=CLAUDE_USAGE | {"output_tokens": 1}, last=None):
    return [
        {"type": "message_start", "message": head | {"role": "assistant", "content": [], "usage": first}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last or {"output_tokens": 9}},
        {"type": "message_stop"},
    ]


def _chat(head, request):
    said = {"role": "assistant", "content": ANSWER}
    if not request.get("stream"):
        reason = "length" if request.get("max_tokens") == 1 else "stop"
        return head | {"choices": [{"index": 0, "message": said, "finish_reason": reason}], "usage": CHAT_USAGE}
    head = head | {"object": "chat.completion.chunk"}
    chunks = [
        head | {"choices": [{"index": 0, "delta": said}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": CHAT_USAGE})
    return [*sse(chunks), b"data: [DONE]\n\n"]


def _responses(head, request):
    response = head | {"object": "response", "output": [], "error": None, "usage": RESPONSES_USAGE}
    if not request.get("stream"):
        return response
    place = {"output_index": 0, "content_index": 0}
    return sse(
        [
            {"type": "response.created", "response": response | {"usage": None}},
            {"type": "response.output_item.added", **place, "item": {"type": "message", "id": "m", "content": []}},
            {"type": "response.content_part.added", **place, "part": {"type": "output_text", "text": ""}},
            {"type": "response.output_text.delta", **place, "delta": ANSWER},
            {"type": "response.output_item.done", **place, "item": {"type": "message", "id": "m", "content": []}},
            {"type": "response.completed", "response": response},
        ]
    )


# The usage at a Claude stream's start, that at its end, and what they come to.
MERGES = [
    ({"input_tokens": 7, "output_tokens": 1}, {"output_tokens": 30}, {"input_tokens": 7, "output_tokens": 30}),
    ({"input_tokens": 7}, {"input_tokens": 90, "output_tokens": 3}, {"input_tokens": 90, "output_tokens": 3}),
    ({}, CLAUDE_USAGE, CLAUDE_USAGE),
    (CLAUDE_USAGE, dict.fromkeys(CLAUDE_USAGE), CLAUDE_USAGE),
    (
        {"input_tokens": 7, "cache_creation": {"ephemeral_1h_input_tokens": 800}},
        {"input_tokens": 0, "cache_creation": {"ephemeral_1h_input_tokens": None, "ephemeral_5m_input_tokens": 4}},
        {"input_tokens": 0, "cache_creation": {"ephemeral_1h_input_tokens": 800, "ephemeral_5m_input_tokens": 4}},
    ),
]
