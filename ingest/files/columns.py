"""What a table's headings mean."""

import re
import unicodedata
from typing import NamedTuple

from ingest.parse import SENT
from ingest.sent import Fingerprint


def squash(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower())


def _by_name(names: dict[str, str]) -> dict[str, str]:
    return {squash(name): meaning for meaning, listed in names.items() for name in listed.split()}


_FIELDS = {squash(name): name for sent in SENT.values() for name in sent.__struct_fields__}
_FIELDS |= {f"fingerprint{name}": f"fingerprint.{name}" for name in Fingerprint.__struct_fields__}
_ALIASES = _by_name(
    {
        "id": "response_id message_id request_id",
        "timestamp": "time datetime created created_at create_time start_time started_at timestamp_utc time_utc",
        "date": "date day",
        "model": "model_name model_id model_version",
        "usage": "usage_metadata usage_json",
        "conversation": "conversation_id session_id",
        "task": "task_id",
        "duration_ms": "latency_ms",
        "region": "inference_geo",
        "speed": "speed",
    }
)
_COUNTS = _by_name(
    {
        "uncached": "uncached uncached_tokens uncached_input_tokens no_cache_tokens",
        "whole": "prompt_tokens prompt_token_count total_input_tokens",
        "input": "input_tokens input_token_count input",
        "tool_input": "tool_use_prompt_token_count total_tool_use_tokens",
        "read": "cache_read cache_read_tokens cache_read_input_tokens cache_read_input_token_count cached_tokens "
        "cached_input_tokens input_cached_tokens cached_content_token_count total_cached_tokens "
        "prompt_cache_hit_tokens num_cached_tokens",
        "write": "cache_write cache_write_tokens cache_write_input_tokens cache_write_input_token_count "
        "cache_creation cache_creation_tokens cache_creation_input_tokens",
        "short": "ephemeral_5m_input_tokens ephemeral_30m_input_tokens ttl_30m_tokens",
        "long": "ephemeral_1h_input_tokens ephemeral_12h_input_tokens ttl_12h_tokens",
        "long_apart": "cache_write_long cache_write_long_tokens",
        "output": "output output_tokens output_token_count completion_tokens candidates_token_count "
        "total_output_tokens",
        "thoughts": "thoughts_token_count total_thought_tokens",
        "reasoning": "reasoning_tokens",
        "total": "total_tokens",
    }
)
COUNTS = frozenset(_COUNTS.values())
# The objects that a flattened name may have been inside.
_PARENT = re.compile(
    r"response|message|genai|usagemetadata|usage|tokens|(prompt|input|completion|output)tokens?details"
    r"|cachewritetokensdetails|cachecreation(tokendetails)?|(in|out)put(?=(in|out)put|cache)"
)


class Column(NamedTuple):
    heading: str
    meaning: str  # a record's field, or one of COUNTS
    position: int


def columns_of(headings: list[str]) -> list[Column]:
    """Of several columns for one field, our own name wins. A count may have several, one for each provider."""
    names = [squash(heading) for heading in headings]
    known = [
        Column(headings[position].strip(), meaning, position)
        for position in sorted(range(len(names)), key=lambda position: names[position] not in _FIELDS)
        if (meaning := _meaning(names[position]))
    ]
    # A bare `input` or `output` beside a count of that kind holds the text.
    counted = {column.meaning for column in known if names[column.position] not in ("input", "output")}
    counted |= {"input", "output"} if "usage" in counted and "uncached" not in counted else set()
    counted |= {"input"} if counted & {"whole", "uncached"} else set()
    columns: list[Column] = []
    for column in known:
        is_text = names[column.position] in counted & {"input", "output"}
        if not is_text and (column.meaning in COUNTS or all(column.meaning != each.meaning for each in columns)):
            columns.append(column)
    return columns


def is_header(headings: list[str]) -> bool:
    meanings = {column.meaning for column in columns_of(headings)}
    if "model" in meanings and meanings & (COUNTS | {"usage", "tokens"}):
        return True
    return "type" in meanings and bool(meanings & {"release", "task", "prompt_version"})


def _meaning(name: str) -> str:
    while not (meaning := _FIELDS.get(name) or _ALIASES.get(name) or _COUNTS.get(name)):
        if not (parent := _PARENT.match(name)):
            return ""
        name = name[parent.end() :]
    return meaning
