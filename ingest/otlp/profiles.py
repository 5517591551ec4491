"""What a span's shared attributes decide: whether it is a call, its labels, and how its input is counted."""

import re
from dataclasses import dataclass
from typing import Any

from ingest.otlp import names
from ingest.otlp.layouts import Layout
from ingest.otlp.memo import Memo
from ingest.otlp.wire import Encoding
from ingest.providers import infer_provider, provider_named

_CALL = re.compile(
    r"llm|llm_request|ai\..*\.do(generate|stream|embed)|(?!ai\.).*(chat|completions?|generate_content|embeddings?)"
    r"|embed|a?responses?|(anthropic_)?messages|converse(_stream)?|invoke_model"
)
_MAIN_THREAD = re.compile(r"repl_main_thread.*|main|sdk")
_OPENLLMETRY_MARKS = ("llm.request.type", "llm.usage.total_tokens", "gen_ai.usage.cache_read_input_tokens")
_SINCE_VERCEL_6 = {"ai.usage.inputTokenDetails.cacheReadTokens", "gen_ai.usage.cache_read.input_tokens"}
_LIBRARIES = ("openinference.instrumentation.", "opentelemetry.instrumentation.")
# Fields that need more than copying.
_RESHAPED = {"ttft_seconds", "providerMetadata", *(field for field in names.PER_CALL if "." in field)}


@dataclass(frozen=True, eq=False)
class Origin:
    """A resource and an instrumentation scope. The resource's attributes are still encoded."""

    encoding: Encoding
    scope: str
    layout: Layout
    shared: tuple[bytes, ...]
    own: tuple[bytes, ...]


class Profile:
    def __init__(self, origin: Origin, layout: Layout, shared: tuple[bytes, ...]) -> None:
        value = origin.encoding.value
        ours, theirs = _decode(origin.encoding, layout, shared)
        resource_ours, resource_theirs = _decode(origin.encoding, origin.layout, origin.shared)
        given = resource_theirs | theirs | resource_ours | ours
        operation = str(theirs.get("operation", "")).lower()
        self.layout = layout
        self.event = theirs.get("event")
        self.failed = "error" in theirs
        self.is_call = _is_call(str(given.get("count")).lower(), operation, layout, "model" in given)
        self.inherited = dict(zip(origin.layout.own_fields, map(value, origin.own), strict=True))
        self.inherited.pop("id", None)
        self.reshapes = not _RESHAPED.isdisjoint([*layout.own_fields, *self.inherited])
        self.fields = _labels(given, operation) | self.inherited
        self.side_thread = _side_thread(given)
        self.vercel = any(key.startswith("ai.usage.") for key in layout.places)
        self.vercel_5 = self.vercel and _SINCE_VERCEL_6.isdisjoint(layout.places)
        self.stated_input = str(given.get("input_tokens", "")).strip().lower()
        self.exclusive = self.stated_input == "exclusive" or (
            not self.stated_input and _is_exclusive(origin.scope, layout, self.fields)
        )
        self.plain_counts = not (self.vercel or self.stated_input or self.exclusive or "long" in layout.found)


def _decode(encoding: Encoding, layout: Layout, shared: tuple[bytes, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each field's first value: from `cachewatch.*` attributes, and from the conventions'."""
    ours: dict[str, Any] = {}
    theirs: dict[str, Any] = {}
    for (field, key), raw in zip(layout.shared_keys, shared, strict=True):
        if (value := encoding.value(raw)) is not None:
            (ours if "cachewatch." in key else theirs).setdefault(field, value)
    return ours, theirs


def _is_call(stated: str, operation: str, layout: Layout, has_model: bool) -> bool:
    if stated in ("true", "false"):
        return stated == "true"
    if operation and operation != "unknown":
        return bool(_CALL.fullmatch(operation))
    return has_model and bool(layout.count_fields) and "gen_ai.agent.name" not in layout.places


def _labels(given: dict[str, Any], operation: str) -> dict[str, Any]:
    fields = {field: value for field, value in given.items() if field in names.LABELS}
    for field, value in fields.items():
        if type(value) in (int, float) and field != "cache_ttl":
            fields[field] = str(value)
    if isinstance(provider := fields.get("provider"), str):
        fields["provider"] = provider_named(provider)
    if str(fields.get("service")).startswith("unknown_service"):
        del fields["service"]
    if "embed" in operation:
        fields.setdefault("kind", "embedding")
    if source := given.get("query_source"):
        fields.setdefault("prompt", source)
        if source == "compact":
            fields.setdefault("kind", "compaction")
    return fields


def _side_thread(given: dict[str, Any]) -> str:
    """Claude Code's subagents and chores share the session's id, but not its history."""
    source = given.get("query_source")
    return source if isinstance(source, str) and source != "compact" and not _MAIN_THREAD.fullmatch(source) else ""


def _is_exclusive(scope: str, layout: Layout, fields: dict[str, Any]) -> bool:
    """Whether the emitter is known to leave the cache out of its input count. For the rest, the sums decide."""
    if layout.found.get("prompt_tokens") == ["input_tokens"]:
        return True
    if (fields.get("provider") or infer_provider(str(fields.get("model"))[:200])) != "bedrock":
        return False
    if scope.startswith(_LIBRARIES) and "bedrock" not in scope:
        return False  # a framework has already added the cache in
    if "llm.token_count.prompt" in layout.places:
        return "total_tokens" not in layout.found
    return scope == "opentelemetry.instrumentation.bedrock" or any(key in layout.places for key in _OPENLLMETRY_MARKS)


def _weigh(key: tuple[Origin, Layout, tuple[bytes, ...]]) -> int:
    origin, _, shared = key
    return 2 * sum(map(len, (*shared, *origin.shared, *origin.own))) + len(origin.scope) + 1500


ORIGINS: Memo[tuple[Any, ...], Origin] = Memo(lambda key: Origin(*key), lambda key: len(str(key)) + 500)
PROFILES = Memo(lambda key: Profile(*key), _weigh)
