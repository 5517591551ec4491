"""What to do about each cause. Backticks mark code."""

from analysis.core.families import rules_for

_BY_CAUSE = {
    "prefix_changes": [
        "Diff two requests sent a moment apart. Nothing from the first difference onward can be read from the cache.",
        "Look for a time, a request id, a user's name or retrieved text near the top, and move it after the "
        "part that all calls share.",
    ],
    "history_rewritten": [
        "Diff two turns of one conversation. The later request should be the earlier one with messages added.",
        "Look for a sliding window, old tool results being trimmed, or a reminder that is put into one turn and "
        "left out of the next.",
        "If history must shrink, compact it rarely and by a lot, so that many turns share each rewrite.",
    ],
    "history_not_cached": ["Check that the end of the cached part moves to the newest message on every turn."],
    "caching_off": [
        "Log one request as it leaves for the provider. A new SDK, gateway or message format can drop cache "
        "settings without an error."
    ],
    "below_minimum": [
        "Put shared instructions, examples and tools ahead of anything that varies, so that the prefix is long "
        "enough again. A shorter one is billed in full, without an error.",
        "If the model changed, so may its minimum. If the prompt was cut on purpose and calls cost less, mark this "
        "as expected.",
    ],
    "ttl_shortened": ["Check whether the lifetime that requests ask for was changed, or is dropped by a gateway."],
    "cold_fan_out": [
        "Send one call first, and start the others once its first token arrives. Until then there is nothing to read."
    ],
    "counters_missing": [
        "Send the provider's `usage` object untouched. A wrapper that keeps only the totals loses the cache counters.",
        "Check whether a gateway or SDK was changed. Caching itself may be working.",
    ],
    "unknown": [
        "Check whether calls are now spread over more accounts, regions or providers, which do not share a cache. "
        "Keep each conversation on one.",
        "Look for changes that ship without a deploy, such as a feature flag, a remote tool list or a gateway "
        "setting, and at the provider's status page.",
    ],
}
_BY_LAYER = {
    "tools": [
        "Send the same tools in the same order on every call. Sort them by name, and serialise their schemas with "
        "sorted keys.",
        "Look for tools chosen per request or loaded mid-conversation, and for descriptions that hold live data.",
    ],
    "system": [
        "Diff the system prompts of two calls. Look for a time, a request id, a user's name or retrieved text.",
        "Move what varies into the newest user message, after everything that is cached.",
    ],
    "settings": [
        "Diff the settings of two calls, and hold them fixed: reasoning effort, tool choice and output format can "
        "each be part of what is cached."
    ],
}
_MARKED = "so that the cached part ends before anything that varies"
_BY_API = {
    "claude": {
        "prefix_changes": f"Put `cache_control` on the last block that calls share, {_MARKED}.",
        "history_not_cached": "Put `cache_control` on the last message, or once at the top level of the request. A "
        "breakpoint looks back 20 blocks, so a turn that adds more needs another in between; four are allowed.",
        "caching_off": 'Claude caches only when asked. The request needs `"cache_control": {"type": "ephemeral"}`, on '
        "a block or at its top level.",
        "ttl_shortened": 'Set `"ttl": "1h"` in `cache_control`; the default is five minutes. Such writes cost 2 times '
        "the base price, against 1.25.",
        "counters_missing": "When streaming, merge the usage of `message_start` with that of the last `message_delta`.",
        "unknown": "On Anthropic's API, set `diagnostics.previous_message_id` and send the diagnosis as `miss_reason`.",
    },
    "bedrock": {
        "prefix_changes": f"Put a `cachePoint` after the last block that calls share, {_MARKED}.",
        "history_not_cached": "With Converse, add a `cachePoint` after the newest message on every turn.",
        "caching_off": "Converse needs a `cachePoint` block, and InvokeModel needs Claude's `cache_control`.",
        "ttl_shortened": 'Set `"ttl": "1h"` on the `cachePoint`, if the model offers it; the default is five minutes.',
        "counters_missing": "When streaming with Converse, usage comes in the `metadata` event.",
    },
    "openai": {
        "prefix_changes": "If you set `prompt_cache_key`, give calls that share a prefix the same one.",
        "ttl_shortened": "Check `prompt_cache_options`, or `prompt_cache_retention` on older models.",
        "counters_missing": "When streaming Chat Completions, set `stream_options.include_usage`.",
        "unknown": "With the Responses API, set `prompt_cache_options.comparison_response_id` and send the diagnosis "
        "as `miss_reason`.",
    },
    "gemini": {
        "ttl_shortened": "Implicit caching promises no lifetime. An explicit cache has one, and charges for storage.",
        "unknown": "Implicit caching does not promise a hit. An explicit cache does, and charges for storage.",
    },
}


def steps(cause: str, layer: str, provider: str, model: str) -> list[str]:
    general = _BY_CAUSE.get(cause, _BY_CAUSE["unknown"])
    found = list(_BY_LAYER.get(layer, general) if cause == "prefix_changes" else general)
    if cause == "below_minimum" and (minimum := rules_for(provider, model).minimum):
        found.insert(0, f"This model's published minimum is {minimum:,} tokens.")
    if particular := _BY_API.get(_api(provider.lower(), model.lower()), {}).get(cause):
        found.append(particular)
    return found


def _api(provider: str, model: str) -> str:
    if "bedrock" in provider and ("claude" in model or "nova" in model):
        return "bedrock"
    if family := next((name for name in ("claude", "gemini") if name in model), ""):
        return family
    return "openai" if "openai" in provider or provider == "azure" else ""
