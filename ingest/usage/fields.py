"""Every name that some usage shape gives a count by. Decoding into these checks the counts and skips all else."""

from __future__ import annotations

from typing import Any

import msgspec

from ingest.limits import Count, Dollars, Label


class Lifetimes(msgspec.Struct, gc=False):
    """Cache writes by lifetime."""

    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_30m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None
    ephemeral_12h_input_tokens: Count | None = None
    ttl_30m_tokens: Count | None = None
    ttl_12h_tokens: Count | None = None


class InputDetails(msgspec.Struct, gc=False):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_write_tokens_details: Lifetimes | None = None
    cache_creation_tokens: Count | None = None
    cache_creation_token_details: Lifetimes | None = None


class OutputDetails(msgspec.Struct, gc=False):
    reasoning_tokens: Count | None = None


class LangChainDetails(Lifetimes, gc=False):
    cache_read: Count | None = None
    cache_creation: Count | None = None
    priority_cache_read: Count | None = None
    priority_cache_creation: Count | None = None
    flex_cache_read: Count | None = None
    flex_cache_creation: Count | None = None
    priority: Count | None = None
    flex: Count | None = None


class VercelDetails(msgspec.Struct, gc=False):
    noCacheTokens: Count | None = None
    cacheReadTokens: Count | None = None
    cacheWriteTokens: Count | None = None


class BedrockWrite(msgspec.Struct, gc=False):
    ttl: str | None = None
    inputTokens: Count | None = None


class CostDetails(msgspec.Struct, gc=False):
    upstream_inference_cost: Dollars | None = None


class ProviderNotes(msgspec.Struct, gc=False):
    cacheCreationInputTokens: Count | None = None
    cacheReadInputTokens: Count | None = None
    cachedPromptTokens: Count | None = None
    usage: Usage | None = None
    usageMetadata: Usage | None = None


class ProviderMetadata(msgspec.Struct, gc=False):
    """What Vercel AI keeps beside its usage object."""

    anthropic: ProviderNotes | None = None
    bedrock: ProviderNotes | None = None
    openai: ProviderNotes | None = None
    google: ProviderNotes | None = None
    vertex: ProviderNotes | None = None


class Usage(msgspec.Struct, gc=False):
    # Anthropic
    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: Lifetimes | None = None
    output_tokens: Count | None = None
    service_tier: Any = None
    speed: Any = None
    inference_geo: Label | None = None
    iterations: list[Iteration] | None = None
    # OpenAI, and those who follow it
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: InputDetails | None = None
    completion_tokens_details: OutputDetails | None = None
    input_tokens_details: InputDetails | None = None
    output_tokens_details: OutputDetails | None = None
    prompt_token_details: InputDetails | None = None
    prompt_cache_hit_tokens: Count | None = None
    num_cached_tokens: Count | None = None
    cached_tokens: Count | None = None
    # What OpenRouter and xAI billed
    cost: Dollars | dict[str, Any] | None = None
    cost_details: CostDetails | None = None
    is_byok: bool | None = None
    cost_in_usd_ticks: float | None = None
    # Bedrock
    inputTokens: Count | None = None
    outputTokens: Count | None = None
    totalTokens: Count | None = None
    cacheReadInputTokens: Count | None = None
    cacheWriteInputTokens: Count | None = None
    cacheDetails: list[BedrockWrite] | None = None
    inputTokenCount: Count | None = None
    outputTokenCount: Count | None = None
    cacheReadInputTokenCount: Count | None = None
    cacheWriteInputTokenCount: Count | None = None
    input: Usage | float | None = None
    output: Usage | float | None = None
    outputBodyJson: Usage | list[Any] | None = None
    # Gemini, as JSON and as its Python SDK dumps it
    promptTokenCount: Count | None = None
    toolUsePromptTokenCount: Count | None = None
    cachedContentTokenCount: Count | None = None
    candidatesTokenCount: Count | None = None
    thoughtsTokenCount: Count | None = None
    serviceTier: Any = None
    trafficType: Any = None
    prompt_token_count: Count | None = None
    tool_use_prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    traffic_type: Any = None
    # Gemini Interactions
    total_input_tokens: Count | None = None
    total_tool_use_tokens: Count | None = None
    total_cached_tokens: Count | None = None
    total_output_tokens: Count | None = None
    total_thought_tokens: Count | None = None
    # Vercel AI
    inputTokenDetails: VercelDetails | None = None
    cachedInputTokens: Count | None = None
    reasoningTokens: Count | None = None
    raw: Usage | None = None
    providerMetadata: ProviderMetadata | None = None
    # LangChain
    input_token_details: LangChainDetails | None = None
    # Codex
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    # Wrappers that streams put round the counts
    usage: Usage | None = None
    x_groq: Usage | None = None
    invocation_metrics: Usage | None = msgspec.field(default=None, name="amazon-bedrock-invocationMetrics")


class Iteration(Usage, gc=False):
    """One pass of an Anthropic call that made several."""

    type: str | None = None
    model: Label | None = None
