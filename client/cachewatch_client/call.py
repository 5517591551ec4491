"""One call, pieced together from a response or from a stream's events."""

from __future__ import annotations

import time
import uuid
from typing import Any

from cachewatch_client import outbox, settings
from cachewatch_client.context import labels_in_force
from cachewatch_client.safety import guarded, warn_once
from cachewatch_client.values import field, plain

_USAGE = ("usage", "usage_metadata", "usageMetadata", "amazon-bedrock-invocationMetrics")
_FAILURES = ("error", "response.failed")


class Call:
    """`given` labels give way to those of a `with` block, and `overrides` to nothing."""

    def __init__(self, given: dict[str, str], overrides: dict[str, str] | None = None) -> None:
        configured = settings.current()
        defaults = configured.labels if configured else {}
        self.labels = defaults | given | labels_in_force() | (overrides or {})
        self.fields: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self.body = b""
        self.failed = False
        self.finished = False
        self.start()

    def start(self, at: float | None = None) -> None:
        now = time.time()
        self.fields["timestamp"] = at or now
        self._clock = time.perf_counter() - max(0, now - (at or now))

    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self._clock) * 1000, 2)

    def read_event(self, event: Any) -> None:
        kind = field(event, "type")
        if "ttft_ms" not in self.fields and _has_token(event, kind):
            self.fields["ttft_ms"] = self.elapsed_ms()
        self.failed |= kind in _FAILURES
        if kind == "message_delta":
            self.read(field(event, "delta"))
        self.read(field(event, "message") if kind == "message_start" else field(event, "response") or event)

    def read(self, response: Any) -> None:
        extra = field(response, "response_metadata", "ResponseMetadata", "metadata", "x_groq")
        found = {
            "id": field(field(response, "response_metadata"), "id")  # LangChain's own `id` is not the provider's
            or field(response, "id", "response_id", "responseId")
            or field(extra, "RequestId"),
            "model": field(response, "model", "model_version", "modelVersion") or field(extra, "model_name", "model"),
            "service_tier": field(response, "service_tier") or field(field(response, "serviceTier"), "type"),
            "miss_reason": _miss_reason(field(response, "diagnostics", "prompt_cache_diagnostics")),
        }
        self.fields.update({name: value for name, value in found.items() if value and isinstance(value, str)})
        self.failed |= bool(field(response, "error"))
        # Bedrock ends a Claude stream with its own metrics, which say less than the usage before them.
        usage = field(response, *(_USAGE[:-1] if self.usage else _USAGE))
        if isinstance(usage := plain(usage or field(extra, "usage")), dict):
            _merge(self.usage, usage)

    def finish(self, *, whole: bool = True, timed: bool = True) -> None:
        """A call cut short before any usage is a failed one. Only the first `finish` counts."""
        if self.finished:
            return
        self.finished = True
        with guarded("record a call"):
            if timed:
                self.fields["duration_ms"] = self.elapsed_ms()
            record = {**self.fields, **self.labels, "usage": self.usage}
            if self.failed or not (whole or self.usage):
                record["kind"] = "failed"
            elif not self.usage:
                outbox.note_drop("the response had no usage")
                return
            if not record.get("model"):
                warn_once("Cachewatch needs model=… for a response that does not name its model, such as Bedrock's")
                outbox.note_drop("the model is unknown")
                return
            if "id" not in record:
                record["id"] = uuid.uuid4().hex
            outbox.put("calls", record, b"" if record.get("kind") in ("embedding", "failed") else self.body)
        self.body = b""


def _merge(usage: dict[str, Any], later: dict[str, Any]) -> None:
    """Counters are cumulative, so the later one stands, but a null says nothing."""
    for name, value in later.items():
        if isinstance(value, dict) and isinstance(usage.get(name), dict):
            _merge(usage[name], value)
        elif value is not None:
            usage[name] = value


def _miss_reason(diagnosis: Any) -> Any:
    diagnosis = field(diagnosis, "cache_miss_reason") or diagnosis
    reason = field(diagnosis, "reason", "type")
    return None if reason == "cache_hit" else reason


def _has_token(event: Any, kind: Any) -> bool:
    if isinstance(kind, str):
        return kind == "content_block_delta" or kind.endswith(".delta")
    for choice in field(event, "choices") or ():
        delta = plain(field(choice, "delta")) or {}
        if field(choice, "text") or any(value for name, value in delta.items() if name != "role"):
            return True
    return bool(field(event, "candidates", "contentBlockDelta"))
