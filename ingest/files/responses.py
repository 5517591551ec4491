"""Whole responses of providers, bare, wrapped with labels, or as lines of a batch's results."""

from ingest.files.values import Values, first, part, text
from ingest.sent import SentCall

_USAGE = ("usage", "usageMetadata", "usage_metadata", "amazon-bedrock-invocationMetrics")
_BODIES = (("result", "message"), ("response", "body"), ("response",), ("modelOutput",), ("message",))
_BATCH_IDS = ("custom_id", "recordId")


def is_unbilled(line: Values) -> bool:
    """A batch's request that failed, expired or was cancelled."""
    if not first(line, *_BATCH_IDS) or first(_body(line), *_USAGE):
        return False
    ended = text(part(line, "result"), "type") in ("errored", "expired", "canceled")
    return ended or bool(line.get("error") or part(line, "response", "body").get("error"))


def as_record(line: Values) -> Values:
    """Our fields. Those that stand beside a wrapped response are kept, but the response's own id and model win."""
    body = _body(line)
    record = _fields(body)
    if body is not line:
        record = record | _fields(line) | {name: record[name] for name in ("id", "model", "usage") if name in record}
        if first(line, *_BATCH_IDS) or ("key" in line and "usageMetadata" in body):
            record["service_tier"] = "batch"
    return record


def _body(line: Values) -> Values:
    if first(line, *_USAGE, "tokens") is not None:
        return line
    return next((body for path in _BODIES if first(body := part(line, *path), *_USAGE)), line)


def _fields(body: Values) -> Values:
    fields = {name: body.get(name) for name in SentCall.__struct_fields__}
    about = part(body, "response_metadata")  # LangChain's
    fields |= {
        "id": first(body, "id", "responseId", "response_id") or part(body, "ResponseMetadata").get("RequestId"),
        "model": first(body, "modelVersion", "model_version", "model", "modelId")
        or first(about, "model_name", "model"),
        "timestamp": first(body, "timestamp", "created", "created_at", "createTime", "create_time"),
        "usage": first(body, *_USAGE),
        "service_tier": first(body, "service_tier") or part(body, "serviceTier").get("type"),
        "miss_reason": first(body, "miss_reason", "diagnostics", "prompt_cache_diagnostics"),
        "duration_ms": first(body, "duration_ms") or part(body, "metrics").get("latencyMs"),
    }
    # OpenAI's Responses have objects under two of our names.
    if stored := part(body, "prompt"):
        fields |= {"prompt": stored.get("id"), "prompt_version": fields["prompt_version"] or stored.get("version")}
    if conversation := part(body, "conversation"):
        fields["conversation"] = conversation.get("id")
    return {name: value for name, value in fields.items() if value is not None}
