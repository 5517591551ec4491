"""Bedrock's model invocation logs. Of the bodies, only the counts and the response's id are read."""

from ingest.files.values import Values, first, part
from ingest.records import LABELS

SOURCE = "bedrock-log"
_FROM_METADATA = (*LABELS, "tenant", "cache_scope", "conversation", "task", "task_outcome")


def claims(line: Values) -> bool:
    is_marked = line.get("schemaType") == "ModelInvocationLog"
    return is_marked or ("modelId" in line and "inputTokenCount" in part(line, "input"))


def as_record(line: Values) -> Values:
    answer = _answer(part(line, "output").get("outputBodyJson"))
    metrics = part(answer, "amazon-bedrock-invocationMetrics")
    counts = {**part(line, "input"), "outputTokenCount": part(line, "output").get("outputTokenCount")}
    # The body comes first: it alone tells long writes, and older envelopes have no cache counts.
    usages = (part(answer, "usage"), counts, metrics)
    usage = next((each for each in usages if any("cache" in name or "details" in name for name in each)), counts)
    return {name: part(line, "requestMetadata").get(name) for name in _FROM_METADATA} | {
        "id": answer.get("id") or line.get("requestId"),
        "timestamp": line.get("timestamp"),
        "provider": "bedrock",
        "model": line.get("modelId"),
        "region": first(line, "inferenceRegion", "region"),
        "usage": usage,
        "kind": "failed" if line.get("errorCode") else None,
        "service_tier": part(answer, "serviceTier").get("type"),
        "ttft_ms": metrics.get("firstByteLatency"),
        "duration_ms": metrics.get("invocationLatency") or part(answer, "metrics").get("latencyMs"),
    }


def _answer(body: object) -> Values:
    """A stream is logged as a list of events, whose counters are cumulative."""
    answer: Values = {}
    usage: Values = {}
    for event in body if isinstance(body, list) else [body]:
        content = part(event, "message") or part(event, "metadata") or part(event)
        answer |= content
        usage |= {name: count for name, count in part(content, "usage").items() if count is not None}
    return answer | {"usage": usage}
