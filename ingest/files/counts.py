"""A row's token counts as a usage object. Whether its input includes the cache is told by the names beside it."""

import re
from functools import lru_cache

from ingest.errors import Invalid
from ingest.files.columns import squash
from ingest.files.values import Values

# Names that come from the shapes of OpenAI, Codex, Gemini, LangChain, Vercel and OpenTelemetry.
_INSIDE_INPUT = re.compile(r"cached|details|cachehit|^genai")
# Those of Anthropic, Bedrock and Claude Code. Bedrock shares `cache_write_input_tokens` with Codex.
_BESIDE_INPUT = re.compile(r"cachereadinputtoken|cachecreation(input)?tokens|ephemeral")


def usage_of(counts: dict[str, int], headings: dict[str, str], setting: str) -> Values:
    """`headings` names the column that each count came from."""
    given = next((counts[name] for name in ("uncached", "whole", "input") if name in counts), None)
    read, write = counts.get("read"), counts.get("write")
    long = counts.get("long", 0) + counts.get("long_apart", 0)
    if counts.keys() & {"short", "long", "long_apart"}:
        write = max((write or 0) + counts.get("long_apart", 0), counts.get("short", 0) + long)
    output = counts.get("output", 0) + counts.get("thoughts", 0)
    if squash(headings.get("uncached", "")).endswith("uncached") or (given is None and _are_ours(headings)):
        buckets = {"uncached": given, "cache_read": read, "cache_write": (write or 0) - long, "cache_write_long": long}
        return {"tokens": buckets | {"output": output}}
    if given is None:
        raise Invalid("", "has no count of input tokens")
    given += counts.get("tool_input", 0)
    split = {"ephemeral_1h_input_tokens": long}
    if "uncached" in counts:
        return _exclusive(given, read, write, split, output)
    if "whole" in counts:
        if read is None and not squash(headings["whole"]).endswith("prompttokens"):
            read = 0  # Gemini omits zeros
    elif not setting and write is None and headings.get("read", "").endswith("cachedInputTokens"):
        # Vercel AI 5, whose way of counting goes by the provider.
        names = {"cachedInputTokens": "read", "reasoningTokens": "reasoning", "totalTokens": "total"}
        usage = {name: counts.get(meaning) for name, meaning in names.items()}
        return {"usage": usage | {"inputTokens": given, "outputTokens": output}}
    elif not _includes_cache(counts, (read or 0) + (write or 0), output, headings, setting):
        return _exclusive(given, read, write, split, output)
    return {
        "usage": {
            "prompt_tokens": given,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": write},
            "cache_creation": split,
            "completion_tokens": output,
            "completion_tokens_details": {"reasoning_tokens": counts.get("reasoning")},
            "total_tokens": counts.get("total"),
        }
    }


def _are_ours(headings: dict[str, str]) -> bool:
    return bool(headings) and all(name.startswith("tokens.") for name in headings.values())


def _exclusive(uncached: int, read: int | None, write: int | None, split: Values, output: int) -> Values:
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "cache_creation": split}
    return {"usage": {"input_tokens": uncached, "output_tokens": output, **cache}}


def _includes_cache(counts: dict[str, int], cached: int, output: int, headings: dict[str, str], setting: str) -> bool:
    if setting:
        return setting == "with-cache"
    given, total = counts["input"], counts.get("total")
    # A zero may only fill another provider's column, so it speaks last.
    present = [name for name in ("read", "write", "short", "long") if name in counts]
    for names in ([name for name in present if counts[name]], present):
        if (named := _named_way(tuple(headings[name] for name in names))) is not None:
            return named
    if not cached or cached > given or total == given + cached + output:
        return False
    if total == given + output:
        return True
    fix = "give --input-tokens with-cache or --input-tokens without-cache"
    raise Invalid(headings["input"], f"is {given:,}, which may or may not include the {cached:,} cached tokens; {fix}")


@lru_cache(maxsize=256)
def _named_way(headings: tuple[str, ...]) -> bool | None:
    names = [squash(heading) for heading in headings]
    inside = any(map(_INSIDE_INPUT.search, names))
    beside = any(_BESIDE_INPUT.search(name) for name in names if not _INSIDE_INPUT.search(name))
    return None if inside == beside else inside
