"""From a span's or log record's attributes to a call, as if it had been posted."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ingest.errors import Invalid
from ingest.otlp.profiles import Profile
from ingest.otlp.wire import Encoding
from ingest.parse import Parser
from ingest.sent import SentCall

Values = dict[str, Any]

_LAYERS = ("tools", "system", "settings", "messages")
_EXCLUSIVE = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
_VERCEL = {
    "prompt_tokens": "inputTokens",
    "completion_tokens": "outputTokens",
    "total_tokens": "totalTokens",
    "cache_read_input_tokens": "cachedInputTokens",
}


def read_values(encoding: Encoding, profile: Profile, encoded: Sequence[bytes]) -> Values:
    layout = profile.layout
    values = profile.fields.copy()
    decode = encoding.value
    for field, raw in zip(layout.own_fields, layout.own(encoded)):  # noqa: B905 (a keyword costs time here)
        if (value := decode(raw)) is not None:
            values[field] = value
    usage = dict(zip(layout.count_fields, map(encoding.count, layout.counts(encoded))))  # noqa: B905
    values["usage"] = usage if profile.plain_counts else _shape(usage, profile)
    if profile.reshapes:
        _reshape(values)
    if profile.side_thread and isinstance(values.get("conversation"), str):
        values["conversation"] += f"/{profile.side_thread}"
    return values


def build(parser: Parser, values: Values) -> Sequence[Any]:
    if not values["usage"] and values.get("kind") != "failed":
        raise Invalid("usage", "is missing: the span has no token counts. A streamed call may have to ask for them")
    try:
        sent = msgspec.convert(values, SentCall, strict=False)
    except (msgspec.ValidationError, ValueError, OverflowError):
        # The slow way takes numbers as labels, and names the field at fault.
        return parser.from_values({field: _as_sent(value) for field, value in values.items()})
    return parser.build(sent, plain=True)


def _as_sent(value: Any) -> Any:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _shape(counts: Values, profile: Profile) -> Values:
    """The counts under the names of the usage shape that counts as the emitter does."""
    if profile.stated_input not in ("", "inclusive", "exclusive"):
        raise Invalid("cachewatch.input_tokens", "must be inclusive or exclusive")
    if (long := counts.pop("long", None)) is not None:
        counts["cache_creation"] = {"ephemeral_1h_input_tokens": long}
    if profile.vercel and counts:
        return _vercel(counts, profile)
    if profile.exclusive:
        return {_EXCLUSIVE.get(name, name): count for name, count in counts.items()}
    if profile.stated_input:
        counts.pop("total_tokens", None)  # or the sums could overrule what was stated
    return counts


def _vercel(counts: Values, profile: Profile) -> Values:
    usage = {_VERCEL.get(name, name): count for name, count in counts.items()}
    uncached, write = usage.pop("noCacheTokens", None), usage.pop("cache_creation_input_tokens", None)
    if profile.stated_input == "exclusive":
        uncached = usage.get("inputTokens")
    if profile.stated_input or not profile.vercel_5 or uncached is not None or write is not None:
        usage["inputTokenDetails"] = {"noCacheTokens": uncached, "cacheWriteTokens": write}
    return usage


def _reshape(values: Values) -> None:
    if (seconds := values.pop("ttft_seconds", None)) is not None:
        with suppress(TypeError, ValueError, OverflowError):
            values.setdefault("ttft_ms", float(seconds) * 1000)
    if (metadata := values.pop("providerMetadata", None)) and values["usage"]:
        # An exporter may have cut it short.
        with suppress(TypeError, ValueError, msgspec.DecodeError, RecursionError):
            values["providerMetadata"] = msgspec.json.decode(metadata)
    if layers := {layer: values[key] for layer in _LAYERS if (key := f"fingerprint.{layer}") in values}:
        values["fingerprint"] = layers
