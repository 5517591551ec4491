"""Reads a response's bytes into a call as they pass. `feed` and `rest` return the bytes that the app is to see."""

from __future__ import annotations

import base64
import json
import re
import struct

from cachewatch_client.call import Call
from cachewatch_client.safety import guarded

_EVENT_END = re.compile(rb"\n\r?\n")
# After the first token, only these events are worth parsing.
_TELLING = re.compile(rb'"(?:usage"(?!: ?null)|error"|response\.failed"|diagnostics")|\[DONE\]')
_FRAME_HEAD = struct.Struct(">III")
_CHECKSUM_BYTES = 4


class Body:
    """One JSON document."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.held = bytearray()
        self.ended = False  # the provider has said so, and the SDK may read no further

    def feed(self, chunk: bytes) -> bytes:
        self.held += chunk
        return chunk

    def rest(self) -> bytes:
        with guarded("read a response"):
            self.call.read(json.loads(self.held))
        self.held.clear()
        return b""


class Events(Body):
    """Server-sent events, or Bedrock's binary frames. `hide_usage` takes out a chunk that the app did not ask for."""

    def __init__(self, call: Call, hide_usage: bool) -> None:
        super().__init__(call)
        self.hide_usage = hide_usage

    def feed(self, chunk: bytes) -> bytes:
        searched = max(0, len(self.held) - 3)
        self.held += chunk
        if self.held.startswith(b"\0"):  # a frame's length; no text starts so
            with guarded("read a stream"):
                self._read_frames()
            return chunk
        shown = []
        while end := _EVENT_END.search(self.held, searched):
            shown.append(self._take_event(end.end()))
            searched = 0
        return b"".join(shown) if self.hide_usage else chunk

    def rest(self) -> bytes:
        shown = self._take_event(len(self.held))
        return shown if self.hide_usage else b""

    def _take_event(self, size: int) -> bytes:
        text = bytes(self.held[:size])
        del self.held[:size]
        if "ttft_ms" in self.call.fields and not _TELLING.search(text):
            return text
        data = b"\n".join([line[5:] for line in text.splitlines() if line.startswith(b"data:")])
        self.ended |= data.strip() == b"[DONE]"
        if data.lstrip().startswith(b"{"):
            with guarded("read a stream"):
                event = json.loads(data)
                self.call.read_event(event)
                if event.get("usage") and not event.get("choices"):
                    return b""
        return text

    def _read_frames(self) -> None:
        while len(self.held) >= _FRAME_HEAD.size:
            size, headers_size, _ = _FRAME_HEAD.unpack_from(self.held)
            if len(self.held) < size:
                return
            payload = self.held[_FRAME_HEAD.size + headers_size : size - _CHECKSUM_BYTES]
            del self.held[: max(size, _FRAME_HEAD.size)]
            if event := json.loads(payload).get("bytes"):
                self.call.read_event(json.loads(base64.b64decode(event)))
            else:
                self.call.failed = True
