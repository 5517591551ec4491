"""The change to make, in each provider's terms."""

_ANY = {
    "off": "Stop marking this prompt for caching.",
    "on": "Mark the end of the shared prefix for caching, and in a conversation the newest message too.",
    "on_long": (
        "Mark the end of the shared prefix for caching with the long lifetime, and in a conversation the newest "
        "message too."
    ),
    "history": "On every turn, mark the newest message for caching as well as the shared prefix.",
    "short": "Go back to the default lifetime.",
    "long": "Ask for the long lifetime.",
    "keepalive": (
        "Send the same prefix again with the least output allowed, and record it with `kind` set to `keepalive`."
    ),
    "fan_out": "Send one call first, wait for its first token, and then start the rest.",
    "minimum": (
        "Move more that never changes, such as examples or tool definitions, in front of what varies, until the "
        "prefix passes the minimum."
    ),
    "changing": (
        "Compare two requests sent a moment apart. Move times, ids and names after the shared part, and keep tools"
        " in a fixed order."
    ),
    "clock": (
        "Take the date out of the system prompt. Put it in the newest user message, or fix it when the "
        "conversation starts."
    ),
    "edits": "Release prompt edits together, and keep the parts that change often at the end of the prefix.",
}
_CLAUDE = {
    "off": "Remove `cache_control` from this prompt's requests.",
    "on": (
        'Add `"cache_control": {"type": "ephemeral"}` to the last block that calls share, and in a conversation to'
        " the newest message too."
    ),
    "on_long": (
        'Add `"cache_control": {"type": "ephemeral", "ttl": "1h"}` to the last block that calls share, and in a '
        "conversation to the newest message too."
    ),
    "history": (
        "On every turn, put `cache_control` on the last block of the newest message as well as on the system prompt."
    ),
    "short": 'Remove `"ttl": "1h"` from `cache_control`.',
    "long": 'Add `"ttl": "1h"` to each `cache_control`.',
}
_CONVERSE = {
    "off": "Remove the `cachePoint` blocks, or `cache_control` with InvokeModel.",
    "on": (
        'Add `{"cachePoint": {"type": "default"}}` after the last block that calls share, and in a conversation '
        "after the newest message too."
    ),
    "on_long": (
        'Add `{"cachePoint": {"type": "default", "ttl": "1h"}}` after the last block that calls share, and in a '
        "conversation after the newest message too."
    ),
    "history": "On every turn, add a `cachePoint` after the newest message as well as after the system prompt.",
    "short": 'Remove `"ttl": "1h"` from each `cachePoint`.',
    "long": 'Add `"ttl": "1h"` to each `cachePoint`.',
}
_GPT = {
    "off": 'Set `prompt_cache_options.mode` to `"explicit"`, and mark no breakpoint.',
    "on": (
        'Remove `"explicit"` from `prompt_cache_options.mode`, or put a `prompt_cache_breakpoint` on the last '
        "block that calls share."
    ),
    "short": "Remove `ttl` from `prompt_cache_options`.",
    "long": 'In the Responses API, set `prompt_cache_options.ttl` to `"12h"`.',
}


def instructions(topic: str, provider: str, model: str) -> str:
    """Code stands between backticks."""
    model = model.lower()
    if "gpt-" in model:
        own = _GPT
    elif "bedrock" in provider.lower() or provider.lower() == "aws":
        own = _CONVERSE
    else:
        own = _CLAUDE if "claude" in model else {}
    return own.get(topic, _ANY[topic])
