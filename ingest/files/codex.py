"""Codex's rollouts, which repeat their counts, give them in two kinds of line, and replay a parent's in a fork."""

from dataclasses import dataclass, field

from cachetools import FIFOCache

from ingest.files.values import Values, logged_at, logged_calls, part, text
from ingest.parse import Parser
from ingest.records import BUCKETS, SECOND, Call

SOURCE = "codex"
_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
_CALLS_KEPT = 50_000
_CALLS_HELD = 100
# A fork writes its parent's lines in one burst, and no model answers as fast as this.
_BURST_GAP = SECOND // 2


@dataclass
class _Session:
    id: str = ""
    parent: str = ""
    labels: Values = field(default_factory=dict)
    model: str = "unknown"
    total: Values = field(default_factory=dict)
    has_records: bool = False
    burst_at: int | None = None  # the latest line of a fork's opening burst, while that lasts
    input_at: int | None = None
    asked_at: int | None = None  # `input_at` as it stood when the answer began


def claims(line: Values) -> bool:
    return "payload" in line and bool(text(line, "type"))


class Rollouts:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._session = _Session()
        self._seen: FIFOCache[tuple[str, str], bool] = FIFOCache(_CALLS_KEPT)
        self._ready: list[Call] = []
        self._held: list[Call] = []  # from `token_count` lines, which a usage record may yet replace

    def add(self, line: Values) -> None:
        session, payload, at = self._session, part(line, "payload"), logged_at(line, self._parser)
        if session.burst_at and at:
            session.burst_at = max(at, session.burst_at) if at - session.burst_at < _BURST_GAP else None
        kind = text(payload, "type") if line["type"] in ("event_msg", "response_item") else line["type"]
        if kind == "session_meta":
            self._begin(payload, at)
        elif kind == "token_usage_record":
            self._add_record(line, payload)
        elif kind == "token_count":
            self._add_count(line, part(payload, "info"))
        elif kind in ("turn_context", "user_message") or kind.endswith("_output") or payload.get("role") == "user":
            session.model = text(payload, "model") or session.model
            session.input_at = at
            if not kind.endswith("_output"):
                session.asked_at = None
        elif line["type"] == "response_item":
            session.asked_at = session.asked_at or session.input_at

    def release(self, *, at_end: bool) -> list[Call]:
        keep = 0 if at_end else _CALLS_HELD
        cut = max(0, len(self._held) - keep)
        calls, self._ready, self._held = self._ready + self._held[:cut], [], self._held[cut:]
        if at_end:
            self._session = _Session()
        return calls

    def _begin(self, meta: Values, at: int | None) -> None:
        name, current = text(meta, "id"), self._session
        labels = {"release": meta.get("cli_version"), "provider": meta.get("model_provider")}
        if name == current.id:
            current.labels |= labels
        elif not current.burst_at or text(meta, "forked_from_id") in (current.id, current.parent):
            spawn = part(meta, "source", "subagent", "thread_spawn")
            parent = text(meta, "forked_from_id") or text(spawn, "parent_thread_id")
            labels["prompt"] = f"{SOURCE}-subagent" if "subagent" in part(meta, "source") else SOURCE
            self._session = _Session(name, parent, labels, burst_at=at if parent else None)
            self._seen[name, ""] = True

    def _add_record(self, line: Values, payload: Values) -> None:
        session = self._session
        is_first, session.has_records = not session.has_records, True
        name = text(payload, "response_id") or f"{SOURCE}-{session.id}-{line.get('timestamp')}"
        for call in self._calls(line, part(payload, "usage"), name, mark=name):
            twins = [held for held in self._held if held.conversation == call.conversation and _same(held, call)]
            if twins:
                self._held.remove(twins[-1])
                if is_first:
                    call.at, call.timed = twins[-1].at, twins[-1].timed
            self._ready.append(call)

    def _add_count(self, line: Values, info: Values) -> None:
        session, total = self._session, part(info, "total_token_usage")
        if not info or (total and total == session.total):
            return
        usage = part(info, "last_token_usage") or _growth(session.total, total)
        session.total = total
        if not session.has_records:
            mark = "-".join(str(total.get(name, 0)) for name in _COUNTS)
            # The time is in the id because a resumed session may count from zero again.
            self._held += self._calls(line, usage, f"{SOURCE}-{session.id}-{line.get('timestamp')}-{mark}", mark)

    def _calls(self, line: Values, usage: Values, name: str, mark: str) -> list[Call]:
        session = self._session
        asked_at, session.asked_at = session.asked_at or session.input_at, None
        session.input_at = logged_at(line, self._parser)
        self._seen[session.id, mark] = True
        if self._is_replayed(mark) or not any(usage.get(count) for count in _COUNTS):
            return []
        values = {"id": name, "timestamp": line.get("timestamp"), "model": session.model, "usage": usage}
        labels = {"service": SOURCE, "prompt": SOURCE, "conversation": session.id} | session.labels
        return logged_calls(self._parser, values | labels, asked_at)

    def _is_replayed(self, mark: str) -> bool:
        parent = self._session.parent
        if parent and (parent, "") in self._seen:
            return (parent, mark) in self._seen
        return bool(self._session.burst_at)


def _growth(before: Values, after: Values) -> Values:
    counts = [name for name in _COUNTS if isinstance(after.get(name), int) and isinstance(before.get(name, 0), int)]
    growth = {name: after[name] - before.get(name, 0) for name in counts}
    return after if any(count < 0 for count in growth.values()) else growth


def _same(one: Call, other: Call) -> bool:
    return all(getattr(one, bucket) == getattr(other, bucket) for bucket in BUCKETS)
