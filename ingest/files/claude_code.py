"""Claude Code's transcripts, where one response is logged several times, and again by each session that replays it."""

from typing import NamedTuple

from cachetools import FIFOCache

from ingest.files.values import Values, logged_at, logged_calls, part, text
from ingest.parse import Parser
from ingest.records import BUCKETS, Call

SOURCE = "claude-code"
_MARKS = ("sessionId", "parentUuid", "leafUuid", "isSidechain", "messageId", "agentId")
_LINES_KEPT = 5_000
_MESSAGES_KEPT = 50_000


class _Line(NamedTuple):
    at: int | None
    root: str  # the first line of its chain of parents


class _Message(NamedTuple):
    at: int
    timed: bool
    conversation: str
    prompt: str
    release: str
    tokens: int


class Transcripts:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._messages: FIFOCache[str, _Message] = FIFOCache(_MESSAGES_KEPT)
        self._lines: FIFOCache[str, _Line] = FIFOCache(_LINES_KEPT)
        self._asked_at: FIFOCache[str, int | None] = FIFOCache(_LINES_KEPT)
        self._held: dict[str, list[Call]] = {}
        self._is_transcript = False

    def claims(self, line: Values) -> bool:
        kind = text(line, "type")
        if not kind or "usage" in line:
            return False
        return self._is_transcript or kind in ("assistant", "user", "summary") or any(mark in line for mark in _MARKS)

    def add(self, line: Values) -> None:
        self._is_transcript = True
        parent = self._lines.get(text(line, "parentUuid"))
        own = _Line(logged_at(line, self._parser), parent.root if parent else text(line, "uuid"))
        if uuid := text(line, "uuid"):
            self._lines[uuid] = own
        conversation = text(part(line, "forkedFrom"), "sessionId") or text(line, "sessionId")
        if line.get("isSidechain"):
            conversation += f"/{text(line, 'agentId') or (own.root if 'parentUuid' in line else 'subagent')}"
        message = part(line, "message")
        if line["type"] == "user":
            self._asked_at[conversation] = own.at
        elif line["type"] == "assistant" and message.get("usage") and message.get("model") != "<synthetic>":
            asked_at = self._asked_at.pop(conversation, None)
            self._add_response(line, conversation, parent.at if parent else asked_at)

    def release(self, *, at_end: bool) -> list[Call]:
        """The fullest copy of each response since the last release."""
        held, self._held = self._held, {}
        self._is_transcript &= not at_end
        return [call for calls in held.values() for call in calls]

    def _add_response(self, line: Values, conversation: str, asked_at: int | None) -> None:
        message, is_side = line["message"], bool(line.get("isSidechain"))
        values = {
            "id": message.get("id") or line.get("requestId") or line.get("uuid"),
            "timestamp": line.get("timestamp"),
            "model": message.get("model"),
            "usage": message["usage"],
            "miss_reason": message.get("diagnostics"),
            "service": SOURCE,
            "prompt": f"{SOURCE}-subagent" if is_side else SOURCE,
            "release": line.get("version"),
            "conversation": conversation,
        }
        calls = logged_calls(self._parser, values, asked_at)
        call = calls[0]
        key = call.id or f"{conversation}/{call.at}"
        tokens = sum(getattr(each, bucket) for each in calls for bucket in BUCKETS)
        # Of two equal records the earlier stands, so a subagent's replay loses even in a later import.
        kept = _Message(call.at + is_side, call.timed, conversation, call.prompt, call.release, tokens)
        if seen := self._messages.get(key):
            if not is_side and seen.prompt != SOURCE:
                kept = kept._replace(at=min(kept.at, seen.at - 1), tokens=max(tokens, seen.tokens))
                if tokens < seen.tokens:
                    calls = self._held.get(key, calls)
            elif tokens > seen.tokens:
                kept = seen._replace(tokens=tokens)
            else:
                return
        calls[0].id, calls[0].conversation = key, kept.conversation
        for each in calls:
            each.at, each.timed, each.prompt, each.release = kept.at, kept.timed, kept.prompt, kept.release
        self._messages[key], self._held[key] = kept, calls
