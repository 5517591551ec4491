"""From a call as it was sent to the calls that are stored."""

import msgspec

from ingest.checks import OUTCOMES, one_of
from ingest.errors import Invalid
from ingest.limits import KEPT_MESSAGE_HASHES, MAX_ADVISORS, MAX_TOKENS, MAX_USD
from ingest.providers import infer_provider
from ingest.records import BUCKETS, Call, Counters
from ingest.sent import Diagnosis, Fingerprint, SentCall, Tokens
from ingest.usage import billing
from ingest.usage.buckets import Buckets
from ingest.usage.fields import Iteration, Usage
from ingest.usage.shapes import read_anthropic, read_buckets

KINDS = ("normal", "keepalive", "compaction", "embedding", "failed")
_NO_TOKENS = Tokens()
_NOT_THE_ADVISORS = ("conversation", "miss_reason", "tools_hash", "system_hash", "settings_hash", "message_hashes")


def build_calls(sent: SentCall, at: int, source: str) -> list[Call]:
    """The call, then one for each advisor that it consulted."""
    model, usage = sent.model, sent.usage
    if not model or model.isspace():
        raise Invalid("model", "is required")
    provider = sent.provider or ("openrouter" if usage and usage.is_byok is not None else infer_provider(model))
    kind = one_of("kind", sent.kind, KINDS) if sent.kind else "normal"
    uncached, read, write, long, output, counters = _buckets(sent, provider, model, kind)
    # Keyword arguments are matched by search, which costs more than setting the fields afterwards.
    call = Call(
        at=at,
        model=model,
        uncached=uncached,
        cache_read=read,
        cache_write=write,
        cache_write_long=long,
        output=output,
        counters=counters,
        source=source,
    )
    call.kind = kind
    call.provider = provider
    _copy_fields(call, sent)
    if sent.fingerprint:
        _add_fingerprint(call, sent.fingerprint)
    if usage is None:
        return [call]
    _add_billing(call, usage)
    if not usage.iterations or sent.tokens:
        return [call]
    advisors = (step for step in usage.iterations if step.type == "advisor_message")
    return [call, *(_advisor_call(call, step, number) for number, step in enumerate(advisors, 1))]


def advisor_id(call_id: str, number: int) -> str:
    return f"{call_id}/advisor-{number}" if call_id else ""


def _buckets(sent: SentCall, provider: str, model: str, kind: str) -> Buckets:
    tokens = sent.tokens
    if tokens and tokens != _NO_TOKENS:
        return (
            tokens.uncached or 0,
            tokens.cache_read or 0,
            tokens.cache_write or 0,
            tokens.cache_write_long or 0,
            tokens.output or 0,
            Counters.READS_AND_WRITES,
        )
    if sent.usage and sent.providerMetadata:
        sent.usage.providerMetadata = sent.providerMetadata
    if sent.usage and (buckets := read_buckets(sent.usage, provider, model)):
        return _within_limit(buckets)
    if not tokens and not sent.usage:
        raise Invalid("usage", "is required, or `tokens` in its place")
    if kind == "failed":
        return 0, 0, 0, 0, 0, Counters.NONE
    if sent.usage:
        raise Invalid("usage", "has no input count in a known shape; send the provider's object untouched, or `tokens`")
    raise Invalid("tokens", f"needs one of {', '.join(BUCKETS)}")


def _within_limit(buckets: Buckets) -> Buckets:
    """Each count was checked as it was decoded, but a bucket can be the sum of several."""
    if max(buckets) > MAX_TOKENS:
        raise Invalid("usage", f"adds up to more than the limit of {MAX_TOKENS:,} tokens")
    return buckets


def _copy_fields(call: Call, sent: SentCall) -> None:
    call.id = sent.id or ""
    call.environment = sent.environment or ""
    call.service = sent.service or ""
    call.prompt = sent.prompt or ""
    call.prompt_version = sent.prompt_version or ""
    call.release = sent.release or ""
    call.route = sent.route or ""
    call.tool = sent.tool or ""
    call.tenant = sent.tenant or ""
    call.cache_scope = sent.cache_scope or ""
    call.region = sent.region or ""
    call.conversation = sent.conversation or ""
    call.task = sent.task or ""
    call.cache_ttl = sent.cache_ttl or None
    call.ttft_ms = sent.ttft_ms
    call.duration_ms = sent.duration_ms
    call.billed_usd = sent.cost_usd
    call.timed = sent.timestamp is not None
    if sent.service_tier:
        call.service_tier = billing.tier_named(sent.service_tier)
    if sent.task_outcome:
        call.task_outcome = one_of("task_outcome", sent.task_outcome, OUTCOMES)
    if sent.miss_reason:
        call.miss_reason = _miss_reason(sent.miss_reason)


def _miss_reason(given: str | Diagnosis) -> str:
    if isinstance(given, str):
        return given
    diagnosis = given.cache_miss_reason or given
    return diagnosis.reason or ("" if diagnosis.type == "cache_hit" else diagnosis.type or "")


def _add_fingerprint(call: Call, fingerprint: Fingerprint) -> None:
    call.tools_hash = fingerprint.tools or ""
    call.system_hash = fingerprint.system or ""
    call.settings_hash = fingerprint.settings or ""
    if messages := fingerprint.messages:
        hashes = [messages] if isinstance(messages, str) else messages[-KEPT_MESSAGE_HASHES:]
        call.message_hashes = " ".join([text.replace(" ", "_") for text in hashes if text])


def _add_billing(call: Call, usage: Usage) -> None:
    call.service_tier = billing.service_tier(usage) or call.service_tier
    if usage.inference_geo:
        call.region = billing.region(usage) or call.region
    if call.billed_usd is None and (billed := billing.billed_usd(usage, call.provider)) is not None:
        if not 0 <= billed <= MAX_USD:
            raise Invalid("usage", f"must give a cost from 0 to {MAX_USD:,} dollars")
        call.billed_usd = billed


def _advisor_call(call: Call, step: Iteration, number: int) -> Call:
    """It has the call's labels, but a model and a prompt cache of its own."""
    if number > MAX_ADVISORS:
        raise Invalid("usage.iterations", f"is over the limit of {MAX_ADVISORS} advisor passes")
    return msgspec.structs.replace(
        call,
        **dict(zip((*BUCKETS, "counters"), _within_limit(read_anthropic(step)), strict=True)),
        **dict.fromkeys(_NOT_THE_ADVISORS, ""),
        id=advisor_id(call.id, number),
        model=step.model or call.model,
        ttft_ms=None,
        duration_ms=None,
        billed_usd=None if call.billed_usd is None else 0.0,  # a bill covers the whole request
    )
