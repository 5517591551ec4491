"""The attributes that are read, each field's best first. No other attribute is decoded, so no prompt text is."""

from ingest.sent import TAGS

Names = dict[str, tuple[str, ...]]


def _ours(names: Names, *fields: str) -> Names:
    """`cachewatch.FIELD` comes before any convention. Vercel AI puts a prefix before what an app gives it."""
    return {
        field: (f"cachewatch.{field}", f"ai.telemetry.metadata.cachewatch.{field}", *names.get(field, ()))
        for field in (*names, *fields)
    }


# Those that differ from one call to the next.
PER_CALL = _ours(
    {
        "id": ("gen_ai.response.id", "ai.response.id"),
        "conversation": (
            "gen_ai.conversation.id",
            "session.id",
            "traceloop.association.properties.session_id",
            "ai.telemetry.metadata.sessionId",
        ),
        "ttft_ms": ("ai.response.msToFirstChunk", "ai.stream.msToFirstChunk"),
    },
    *("task", "task_outcome", "tenant", "cache_scope", "cost_usd", "miss_reason"),
    *("fingerprint.tools", "fingerprint.system", "fingerprint.settings", "fingerprint.messages"),
) | {
    "ttft_seconds": (
        "gen_ai.response.time_to_first_chunk",
        "gen_ai.response.time_to_first_token",
        "gen_ai.server.time_to_first_token",
    ),
    "providerMetadata": ("ai.response.providerMetadata",),
}

# Those that many calls share.
LABELS = _ours(
    {
        "model": (
            "gen_ai.response.model",
            "ai.response.model",
            "llm.response.model_name",
            "llm.model_name",
            "embedding.model_name",
            "gen_ai.request.model",
            "llm.request.model_name",
            "ai.model.id",
        ),
        "provider": ("gen_ai.provider.name", "llm.provider", "ai.model.provider", "gen_ai.system", "llm.system"),
        "service": ("service.name",),
        "release": ("service.version",),
        "environment": ("deployment.environment.name", "deployment.environment"),
        "prompt": ("gen_ai.prompt.name", "traceloop.prompt.key", "ai.telemetry.functionId", "gen_ai.agent.name"),
        "prompt_version": ("gen_ai.prompt.version", "traceloop.prompt.version", "llm.prompt_template.version"),
        "route": ("http.route",),
        "service_tier": (
            "openai.response.service_tier",
            "gen_ai.openai.response.service_tier",
            "openai.request.service_tier",
            "gen_ai.openai.request.service_tier",
        ),
    },
    *(field for field in TAGS if field not in PER_CALL),
)

# Those that say whether a span is a call, and how to read its counts.
HINTS = _ours({}, "count", "input_tokens") | {
    "operation": (
        "ai.operationId",
        "openinference.span.kind",
        "gen_ai.operation.name",
        "llm.request.type",
        "traceloop.span.kind",
    ),
    "error": ("error.type",),
    "event": ("event.name",),
}

# The fields are those of `Usage`, in the shape whose input includes the cache.
COUNTS: Names = {
    "prompt_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
        "llm.usage.prompt_tokens",
        "ai.usage.inputTokens",
        "ai.usage.promptTokens",
        "ai.usage.tokens",
    ),
    "cache_read_input_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "gen_ai.usage.details.cache_read_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.inputTokenDetails.cacheReadTokens",
        "ai.usage.cachedInputTokens",
    ),
    "cache_creation_input_tokens": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.cache_write_input_tokens",
        "gen_ai.usage.input_tokens.cache_write",
        "gen_ai.usage.details.cache_write_tokens",
        "llm.token_count.prompt_details.cache_write",
        "ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
    "completion_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
        "llm.usage.completion_tokens",
        "ai.usage.outputTokens",
        "ai.usage.completionTokens",
    ),
    "total_tokens": (
        "gen_ai.usage.total_tokens",
        "llm.usage.total_tokens",
        "llm.token_count.total",
        "ai.usage.totalTokens",
    ),
    "reasoningTokens": ("ai.usage.reasoningTokens",),
    "noCacheTokens": ("ai.usage.inputTokenDetails.noCacheTokens",),
    "long": ("cachewatch.cache_write_long",),
}

# Claude Code's names have no prefix, so they are read only from a record that has one of its marks.
CLAUDE_CODE_MARKS = frozenset({"cache_read_tokens", "cache_creation_tokens", "event.name"})
CLAUDE_CODE: Names = {
    "id": ("request_id",),
    "model": ("model",),
    "service_tier": ("speed",),
    "ttft_ms": ("ttft_ms",),
    "duration_ms": ("duration_ms",),
    "query_source": ("query_source",),
    "prompt_tokens": ("input_tokens",),
    "cache_read_input_tokens": ("cache_read_tokens",),
    "cache_creation_input_tokens": ("cache_creation_tokens",),
    "completion_tokens": ("output_tokens",),
}

FIRST_TOKEN_EVENTS = frozenset(
    {
        "First Token Stream Event",
        "gen_ai.content.completion.chunk",
        "llm.content.completion.chunk",
        "ai.stream.firstChunk",
    }
)
