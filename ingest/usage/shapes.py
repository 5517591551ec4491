"""One reader for each usage shape. A field's name does not say whether input includes the cache; the shape does."""

from ingest.usage.buckets import Buckets, exclusive, inclusive
from ingest.usage.fields import InputDetails, Lifetimes, ProviderMetadata, ProviderNotes, Usage, VercelDetails

_NO_DETAILS = InputDetails()
_NO_VERCEL_DETAILS = VercelDetails()
_NO_METADATA = ProviderMetadata()
_NO_NOTES = ProviderNotes()
_NO_USAGE = Usage()


def read_buckets(usage: Usage, provider: str, model: str) -> Buckets | None:
    """None when no known shape fits. The order matters, since frameworks mix several providers' names."""
    if usage.promptTokenCount is not None or usage.prompt_token_count is not None:
        return _gemini(usage)
    if usage.total_input_tokens is not None:
        return _gemini_interactions(usage)
    if usage.inputTokenDetails or usage.cachedInputTokens is not None or usage.reasoningTokens is not None:
        return _vercel(usage, provider, model)
    if usage.providerMetadata and usage.inputTokens is not None:
        return _vercel(usage, provider, model)
    if usage.inputTokens is not None or usage.inputTokenCount is not None:
        return _bedrock(usage)
    if usage.prompt_tokens is not None:
        return _openai(usage, usage.prompt_tokens, usage.completion_tokens or 0, model)
    if usage.input_tokens is not None:
        if usage.input_tokens_details:
            return _openai(usage, usage.input_tokens, usage.output_tokens or 0, model)
        if usage.input_token_details:
            return _langchain(usage)
        if usage.cached_input_tokens is not None:
            return _codex(usage)
        return read_anthropic(usage)
    if usage.cache_read_input_tokens is not None or usage.cache_creation_input_tokens is not None:
        return read_anthropic(usage)
    if isinstance(usage.input, Usage) and isinstance(usage.output, Usage):
        return _bedrock_log(usage.input, usage.output, provider, model)
    inner = usage.usage or usage.x_groq or usage.invocation_metrics
    return read_buckets(inner, provider, model) if inner else None


def read_anthropic(usage: Usage) -> Buckets:
    uncached, read, output = usage.input_tokens or 0, usage.cache_read_input_tokens, usage.output_tokens or 0
    write, long = _writes(usage.cache_creation_input_tokens, usage.cache_creation)
    for step in usage.iterations or ():
        # The top-level counters sum the `message` passes only.
        if step.type == "compaction":
            step_write, step_long = _writes(step.cache_creation_input_tokens, step.cache_creation)
            uncached += step.input_tokens or 0
            read = _add(read, step.cache_read_input_tokens)
            write = _add(write, step_write)
            long += step_long
            output += step.output_tokens or 0
    return exclusive(uncached, read, write, long, output)


def _openai(usage: Usage, whole: int, output: int, model: str) -> Buckets:
    details = usage.prompt_tokens_details or usage.input_tokens_details or usage.prompt_token_details or _NO_DETAILS
    read = details.cached_tokens or usage.cache_read_input_tokens
    if not read:
        others = usage.prompt_cache_hit_tokens, usage.num_cached_tokens, usage.cached_tokens
        read = _pick(read, details.cached_tokens, *others)
    written = details.cache_write_tokens or usage.cache_creation_input_tokens
    write, long = _writes(
        written or _pick(written, details.cache_write_tokens, details.cache_creation_tokens),
        details.cache_write_tokens_details or details.cache_creation_token_details or usage.cache_creation,
    )
    gap = (usage.total_tokens or 0) - whole - output
    if gap > 0:
        # Settled here because a gap that happens to equal the cached count would pass for an exclusive input.
        reasoning = usage.completion_tokens_details or usage.output_tokens_details
        if reasoning and reasoning.reasoning_tokens == gap:
            output += gap
        elif "voxtral" in model.lower():
            whole += gap  # audio
    return inclusive(whole, read, write, long, output, usage.total_tokens)


def _gemini(usage: Usage) -> Buckets:
    """Gemini omits zeros, so an absent read is a miss."""
    whole = (usage.promptTokenCount or usage.prompt_token_count or 0) + (
        usage.toolUsePromptTokenCount or usage.tool_use_prompt_token_count or 0
    )
    output = (usage.candidatesTokenCount or usage.candidates_token_count or 0) + (
        usage.thoughtsTokenCount or usage.thoughts_token_count or 0
    )
    read = usage.cachedContentTokenCount or usage.cached_content_token_count or 0
    return inclusive(whole, read, None, 0, output, None)


def _gemini_interactions(usage: Usage) -> Buckets:
    whole = (usage.total_input_tokens or 0) + (usage.total_tool_use_tokens or 0)
    output = (usage.total_output_tokens or 0) + (usage.total_thought_tokens or 0)
    return inclusive(whole, usage.total_cached_tokens or 0, None, 0, output, None)


def _bedrock(usage: Usage) -> Buckets:
    given = usage.inputTokens or usage.inputTokenCount or 0
    output = usage.outputTokens or usage.outputTokenCount or 0
    read = _pick(usage.cacheReadInputTokens, usage.cacheReadInputTokenCount)
    write = _pick(usage.cacheWriteInputTokens, usage.cacheWriteInputTokenCount)
    long = _bedrock_long(usage)
    if usage.cacheDetails:
        write = max(write or 0, sum(part.inputTokens or 0 for part in usage.cacheDetails))
    cached = (read or 0) + (write or 0)
    # Converse's total counts the cache, so a total that adds nothing for it means the input already holds it.
    if usage.totalTokens == given + output and cached <= given:
        given -= cached
    return exclusive(given, read, write, long, output)


def _bedrock_long(usage: Usage) -> int:
    return sum(part.inputTokens or 0 for part in usage.cacheDetails if part.ttl == "1h") if usage.cacheDetails else 0


def _bedrock_log(sent: Usage, answered: Usage, provider: str, model: str) -> Buckets | None:
    if sent.inputTokenCount is None:
        return None
    body = answered.outputBodyJson
    long = _long_write(body, provider, model) if isinstance(body, Usage) else 0
    read, write = sent.cacheReadInputTokenCount, sent.cacheWriteInputTokenCount
    return exclusive(sent.inputTokenCount, read, write, long, answered.outputTokenCount or 0)


def _vercel(usage: Usage, provider: str, model: str) -> Buckets:
    given, output = usage.inputTokens or 0, usage.outputTokens or 0
    metadata = usage.providerMetadata or _NO_METADATA
    notes = metadata.anthropic or metadata.bedrock or metadata.openai or _NO_NOTES
    original = usage.raw or notes.usage or _NO_USAGE
    details = usage.inputTokenDetails or _NO_VERCEL_DETAILS
    read = _pick(
        details.cacheReadTokens,
        usage.cachedInputTokens,
        notes.cacheReadInputTokens,
        notes.cachedPromptTokens,
        original.cache_read_input_tokens,
        original.cacheReadInputTokens,
    )
    write = _pick(
        details.cacheWriteTokens,
        notes.cacheCreationInputTokens,
        original.cache_creation_input_tokens,
        original.cacheWriteInputTokens,
    )
    long = _long_write(original, provider, model) or _bedrock_long(original) or _writes(0, usage.cache_creation)[1]
    if details.noCacheTokens is not None:
        return exclusive(details.noCacheTokens, read, write, long, output)
    if usage.inputTokenDetails:
        return inclusive(given, read, write, long, output, usage.totalTokens)
    # Version 5 passes on each provider's own way of counting. Some spans of version 6 look the same, but for the sum.
    if original.input_tokens is not None and original.input_tokens + (read or 0) + (write or 0) == given:
        return exclusive(original.input_tokens, read, write, long, output)
    if (google := metadata.google or metadata.vertex) and google.usageMetadata:
        return read_buckets(google.usageMetadata, provider, model) or exclusive(given, read, write, long, output)
    provider, model = provider.lower(), model.lower()
    if "bedrock" in provider or "anthropic" in provider or ("claude" in model and "openrouter" not in provider):
        return exclusive(given, read, write, long, output)
    reasoning = usage.reasoningTokens or 0
    if usage.totalTokens == given + output + reasoning or (usage.totalTokens is None and "gemini" in model):
        output += reasoning
    return inclusive(given, read, write, long, output, usage.totalTokens)


def _langchain(usage: Usage) -> Buckets:
    details = usage.input_token_details
    assert details
    read = _pick(details.cache_read, details.priority_cache_read, details.flex_cache_read)
    write, long = _writes(
        _pick(details.cache_creation, details.priority_cache_creation, details.flex_cache_creation), details
    )
    return inclusive(usage.input_tokens or 0, read, write, long, usage.output_tokens or 0, usage.total_tokens)


def _codex(usage: Usage) -> Buckets:
    read, write = usage.cached_input_tokens, usage.cache_write_input_tokens
    return inclusive(usage.input_tokens or 0, read, write, 0, usage.output_tokens or 0, None)


def _writes(total: int | None, split: Lifetimes | None) -> tuple[int | None, int]:
    """All writes, and the long ones among them. Either the total or the split may fall short of the other."""
    if split is None:
        return total, 0
    short = (split.ephemeral_5m_input_tokens or 0) + (split.ephemeral_30m_input_tokens or split.ttl_30m_tokens or 0)
    long = (split.ephemeral_1h_input_tokens or 0) + (split.ephemeral_12h_input_tokens or split.ttl_12h_tokens or 0)
    return (short + long if short + long > (total or 0) else total), long


def _long_write(original: Usage, provider: str, model: str) -> int:
    """From the provider's own object, which a wrapper keeps beside counts that have lost the lifetime."""
    buckets = read_buckets(original, provider, model)
    return buckets[3] if buckets else 0


def _pick(*spellings: int | None) -> int | None:
    """One counter under several names. A zero beside a real count is a placeholder."""
    for count in spellings:
        if count:
            return count
    return 0 if 0 in spellings else None


def _add(first: int | None, second: int | None) -> int | None:
    return first if second is None else (first or 0) + second
