"""A provider: its prices, its usage object, and a prefix cache with a sliding lifetime and a minimum length."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Tokens(NamedTuple):
    uncached: int
    cache_read: int
    cache_write: int
    cache_write_long: int
    output: int


@dataclass(frozen=True)
class Model:
    provider: str
    name: str
    input_price: float  # dollars per million tokens
    read_multiplier: float
    stray_misses: float  # the share of calls that land on a machine without the prefix
    block: int = 1
    minimum: int = 1024

    @property
    def bills_writes(self) -> bool:
        return self.provider == "anthropic"

    def input_cost(self, tokens: Tokens) -> float:
        uncached, read, write, write_long, _ = tokens
        return (uncached + read * self.read_multiplier + write * 1.25 + write_long * 2) * self.input_price / 1e6

    def usage(self, tokens: Tokens) -> dict[str, Any]:
        """The counters as this provider's API reports them."""
        uncached, read, write, write_long, output = tokens
        if self.provider == "anthropic":
            return {
                "input_tokens": uncached,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": write + write_long,
                "cache_creation": {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": write_long},
                "output_tokens": output,
            }
        if self.provider == "google":
            counts = {"promptTokenCount": uncached + read, "candidatesTokenCount": output}
            return counts | ({"cachedContentTokenCount": read} if read else {})
        return bare_usage(tokens) | {"prompt_tokens_details": {"cached_tokens": read}}


def bare_usage(tokens: Tokens) -> dict[str, Any]:
    """What a gateway that drops the cache counters passes on."""
    return {"prompt_tokens": sum(tokens) - tokens.output, "completion_tokens": tokens.output}


SONNET = Model("anthropic", "claude-sonnet-4-6", 3.0, 0.1, stray_misses=0.003)
OPUS = Model("anthropic", "claude-opus-4-6", 5.0, 0.1, stray_misses=0.003, minimum=4096)
HAIKU = Model("anthropic", "claude-haiku-4-5", 1.0, 0.1, stray_misses=0.003, minimum=4096)
GPT = Model("openai", "gpt-4.1", 2.0, 0.25, stray_misses=0.06, block=128)
GEMINI = Model("google", "gemini-2.5-flash", 0.3, 0.1, stray_misses=0.1, minimum=2048)


class Breakpoint(NamedTuple):
    key: Hashable  # stands for everything up to here
    length: int
    reusable: int  # how much of the entry stored under this key still matches


class Cache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[int, float, float]] = {}

    def call(self, model: Model, now: float, ready: float, ttl: int, marks: Sequence[Breakpoint]) -> tuple[int, int]:
        """Return the tokens that can be read and the tokens left cached. A new entry is readable from `ready` on."""
        read = cached = 0
        for key, length, reusable in marks:
            if length < model.minimum:
                continue
            held, since, expires = self._entries.get((model.name, key), (0, ready, -1.0))
            if now > expires:
                since = ready
            elif since <= now:
                read = max(read, min(held, reusable))
            self._entries[model.name, key] = (length, since, now + ttl)
            cached = length
        return (read // model.block * model.block if read >= model.minimum else 0), cached
