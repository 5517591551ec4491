"""Hashes of a request's layers, which change when the provider's cache would see a change."""

from __future__ import annotations

import hashlib
import json
from itertools import takewhile
from typing import Any

from cachewatch_client.values import field

_KEPT_MESSAGES = 32
_DIGITS = 16
# These move to the end of the history every turn, and are no part of what is cached.
_MARKERS = frozenset({"cache_control", "prompt_cache_breakpoint", "cachePoint"})
_TEXT_TYPES = (None, "text", "input_text", "output_text")
_SETTINGS = (
    *("tool_choice", "parallel_tool_calls", "thinking", "output_config", "output_format", "speed"),
    *("reasoning", "reasoning_effort", "text", "response_format", "verbosity", "prompt_cache_key"),
    *("additionalModelRequestFields", "tool_config", "thinking_config", "cached_content"),
)
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def fingerprint(request: dict[str, Any]) -> dict[str, Any]:
    if isinstance(request.get("config"), dict):  # Gemini
        request = {**request, **request["config"]}
    history = field(request, "messages", "input", "contents") or []
    if not isinstance(history, list):
        history = [{"role": "user", "content": history}]
    opening = list(takewhile(lambda message: field(message, "role") in ("system", "developer"), history))
    system = field(request, "system", "instructions", "system_instruction", "systemInstruction")
    tools = field(request, "tools", "functions") or field(request.get("toolConfig"), "tools") or []
    hashes: dict[str, Any] = {
        "tools": _hash([kept for kept in map(_unmarked, tools) if kept]),
        "system": _hash([_content(system), request.get("prompt"), *map(_block, opening)]),
        "settings": _hash([request.get(name) for name in _SETTINGS]),
    }
    # Where the provider holds the history, a request has only the new turn, which would pass for an edit.
    if not field(request, "previous_response_id", "conversation", "previous_interaction_id"):
        hashes["messages"] = _cumulative(history[len(opening) :])
    return hashes


def _hash(value: Any) -> str:
    return hashlib.sha256(_encode(value).encode()).hexdigest()[:_DIGITS]


def _cumulative(messages: list[Any]) -> list[str]:
    running = hashlib.sha256()
    hashes = []
    for remaining, message in enumerate(messages, -len(messages)):
        running.update(_encode(_block(message)).encode())
        if -remaining <= _KEPT_MESSAGES:
            hashes.append(running.hexdigest()[:_DIGITS])
    return hashes


def _unmarked(tool: Any) -> Any:
    return {name: part for name, part in tool.items() if name not in _MARKERS} if isinstance(tool, dict) else tool


def _content(content: Any) -> Any:
    """One text block and a bare string are the same prompt."""
    if not isinstance(content, list):
        return content
    blocks = [kept for kept in map(_block, content) if kept]
    only = blocks[0] if len(blocks) == 1 else None
    if isinstance(only, dict) and only.keys() - {"type"} == {"text"} and only.get("type") in _TEXT_TYPES:
        return only["text"]
    return blocks


def _block(block: Any) -> Any:
    """A message or a part of one. Its own keys have no order for the model, but those of a tool's input do."""
    if not isinstance(block, dict):
        return block
    return {
        name: _content(part) if name == "content" else part
        for name, part in sorted(block.items())
        if name not in _MARKERS and part is not None and part != []
    }
