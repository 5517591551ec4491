"""Reads what LiteLLM's generic logging callback posts. Its prompts, addresses and cost estimates are never decoded."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from ingest.errors import Invalid, explain
from ingest.parse import Parser, Rejection, load
from ingest.providers import provider_named
from ingest.records import Record
from ingest.sent import TAGS

Values = dict[str, Any]

_MODEL_CALL = re.compile(r"completion|responses$|messages|generate_content|embedding")
_SETTABLE = frozenset({*TAGS, "fingerprint", "miss_reason"})


class _Holder(msgspec.Struct, gc=False):
    usage_object: Values | None = None


class _Metadata(_Holder, gc=False):
    user_api_key_alias: str | None = None
    user_api_key_team_alias: str | None = None
    requester_metadata: Any = None
    spend_logs_metadata: Any = None


class _Response(msgspec.Struct, gc=False):
    model: Any = None
    service_tier: Any = None
    usage: Any = None


class _Payload(msgspec.Struct, gc=False):
    id: Any = None
    litellm_call_id: Any = None
    session_id: Any = None
    call_type: str | None = None
    status: str | None = None
    cache_hit: bool | None = None
    stream: bool | None = None
    model: Any = None
    custom_llm_provider: str | None = None
    startTime: float | None = None
    completionStartTime: float | None = None
    endTime: float | None = None
    prompt_tokens: Any = None
    completion_tokens: Any = None
    request_tags: list[Any] | None = None
    metadata: _Metadata | None = None
    hidden_params: _Holder | None = None
    response: _Response | str | list[Any] | None = None


_decoder = msgspec.json.Decoder(_Payload, strict=False)


def read_batch(texts: Iterable[bytes], parser: Parser) -> tuple[list[Record], list[Rejection]]:
    def read(text: bytes) -> Iterable[Record]:
        payload = _decode(text)
        values = _values(payload)
        return parser.from_values(values) if _is_call(payload, values) else ()

    return parser.batch(texts, read)


def _decode(text: bytes) -> _Payload:
    try:
        return _decoder.decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass  # Python writes NaN and half surrogate pairs, which may well be in a part that is not read.
    try:
        return msgspec.convert(load(text), _Payload, strict=False)
    except msgspec.ValidationError as error:
        raise explain(error) from None
    except (ValueError, OverflowError):
        raise Invalid("", "holds broken text or a number out of range") from None


def _is_call(payload: _Payload, values: Values) -> bool:
    """A hit in LiteLLM's own cache of responses never reached a provider. Tools and images use no prompt tokens."""
    if payload.cache_hit:
        return False
    return not payload.call_type or bool(_MODEL_CALL.search(payload.call_type) or values["usage"].get("prompt_tokens"))


def _values(payload: _Payload) -> Values:
    metadata = payload.metadata or _Metadata()
    response = payload.response if isinstance(payload.response, _Response) else _Response()
    provider = provider_named(payload.custom_llm_provider or "")
    values = {
        "id": payload.id or payload.litellm_call_id,
        "timestamp": payload.startTime,
        "provider": provider,
        # On Azure the request names a deployment, which has no price.
        "model": (provider == "azure" and response.model) or payload.model or response.model,
        "usage": _usage(payload, metadata, response),
        "service_tier": response.service_tier if isinstance(response.service_tier, str) else None,
        "service": metadata.user_api_key_alias or metadata.user_api_key_team_alias,
        "conversation": payload.session_id,
        "kind": "embedding" if "embedding" in (payload.call_type or "") else None,
        "duration_ms": _elapsed(payload.startTime, payload.endTime),
    }
    # Without a stream, LiteLLM gives the end as the first token's time.
    if payload.stream or (payload.stream is None and payload.completionStartTime != payload.endTime):
        values["ttft_ms"] = _elapsed(payload.startTime, payload.completionStartTime)
    values |= _labels(payload.request_tags or (), metadata)
    if payload.status == "failure":
        values["kind"] = "failed"
        values.pop("ttft_ms", None)
    return values


def _usage(payload: _Payload, metadata: _Metadata, response: _Response) -> Values:
    """The payload's own counts come last: they say nothing of the cache."""
    own = {"prompt_tokens": payload.prompt_tokens, "completion_tokens": payload.completion_tokens}
    given = (metadata.usage_object, payload.hidden_params and payload.hidden_params.usage_object, response.usage, own)
    # LiteLLM fills in zeros where it found no usage.
    return next((usage for usage in given if isinstance(usage, dict) and any(usage.values())), own)


def _labels(tags: Iterable[Any], metadata: _Metadata) -> Values:
    """From tags such as "prompt:support-chat", then from metadata. Only the prefix keeps prompt text out of that."""
    pairs = (re.split("[:=]", tag, maxsplit=1) for tag in tags if isinstance(tag, str))
    labels = {pair[0].strip().removeprefix("cachewatch."): pair[1].strip() for pair in pairs if len(pair) == 2}
    for given in (metadata.spend_logs_metadata, metadata.requester_metadata):
        if isinstance(given, dict) and isinstance(ours := given.get("cachewatch"), dict):
            labels |= ours
    return {field: value for field, value in labels.items() if field in _SETTABLE and value not in (None, "")}


def _elapsed(start: float | None, end: float | None) -> float | None:
    return round((end - start) * 1000, 3) if start and end and end >= start else None
