"""Records as they are sent. Null is the same as absent; `parse` says which fields are required."""

from typing import Any

import msgspec

from ingest.limits import Count, Dollars, Label, Milliseconds, Seconds, Text
from ingest.usage.fields import ProviderMetadata, Usage

# The fields of a call that an app can set through a gateway's or tracer's own tags.
TAGS = (
    *("environment", "service", "prompt", "prompt_version", "release", "route", "tool", "tenant", "cache_scope"),
    *("service_tier", "region", "cache_ttl", "kind", "conversation", "task", "task_outcome"),
)


class Tokens(msgspec.Struct, gc=False):
    """Five disjoint counts. One left out is 0."""

    uncached: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    cache_write_long: Count | None = None
    output: Count | None = None


class Fingerprint(msgspec.Struct, gc=False):
    """Opaque hashes of the prompt's layers."""

    tools: Label | None = None
    system: Label | None = None
    settings: Label | None = None
    messages: list[Label] | Label | None = None


class Diagnosis(msgspec.Struct, gc=False):
    """Anthropic's `diagnostics` or its `cache_miss_reason`, or OpenAI's `prompt_cache_diagnostics`."""

    type: Label | None = None
    reason: Label | None = None
    cache_miss_reason: "Diagnosis | None" = None


class Sent(msgspec.Struct, gc=False):
    type: Any = None
    timestamp: str | float | None = None


class SentCall(Sent, gc=False):
    """One request to a model. It needs `model`, and `usage` or `tokens`."""

    id: Text | None = None
    provider: Label | None = None
    model: Label | None = None
    usage: Usage | None = None
    providerMetadata: ProviderMetadata | None = None
    tokens: Tokens | None = None
    prompt: Label | None = None
    prompt_version: Label | None = None
    release: Label | None = None
    environment: Label | None = None
    service: Label | None = None
    route: Label | None = None
    tool: Label | None = None
    tenant: Label | None = None
    cache_scope: Label | None = None
    service_tier: Label | None = None
    region: Label | None = None
    cache_ttl: Seconds | None = None
    kind: Label | None = None
    conversation: Label | None = None
    task: Label | None = None
    task_outcome: Label | None = None
    ttft_ms: Milliseconds | None = None
    duration_ms: Milliseconds | None = None
    cost_usd: Dollars | None = None
    fingerprint: Fingerprint | None = None
    miss_reason: Label | Diagnosis | None = None


class SentTaskEnd(Sent, gc=False):
    """The end of a task. It needs `task`, and an `outcome` of completed or failed."""

    task: Label | None = None
    outcome: Label | None = None


class SentDeploy(Sent, gc=False):
    """A deploy. It needs `release`, or else `prompt` and `prompt_version`."""

    release: Label | None = None
    prompt: Label | None = None
    prompt_version: Label | None = None
    environment: Label | None = None
    service: Label | None = None
    url: Text | None = None
    description: Text | None = None
