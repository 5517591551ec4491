"""Each model family's cache rules. docs/figures.md has the table."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from ingest.records import HOUR, MINUTE


@dataclass(frozen=True)
class Rules:
    writes: bool = False  # the provider reports what a call wrote to the cache
    short: int = 5 * MINUTE  # the shortest documented lifetime
    long: int = HOUR  # the dearer lifetime, where there is one
    minimum: int = 0  # tokens; 0 where none is published
    fixed: int | None = None  # a lifetime that the project has set, which nothing else changes


_CLAUDE = Rules(writes=True, minimum=1024)
# The first match decides. Dots in the model's name are read as dashes.
_FAMILIES = [
    (r"claude.*(fable|mythos|opus-[5-9]|(sonnet|haiku)-(5-[5-9]|[6-9]))(?!\d)", replace(_CLAUDE, minimum=512)),
    (r"claude.*(opus-4-[56](?!\d)|haiku-4-5|4-[56]-opus|4-5-haiku)", replace(_CLAUDE, minimum=4096)),
    (r"claude.*(opus-4-7|4-7-opus|haiku)", replace(_CLAUDE, minimum=2048)),
    (r"claude", _CLAUDE),
    (r"(^|[^a-z])nova-", Rules(writes=True, minimum=1000)),
    (r"gpt-oss", Rules()),
    (r"gpt-(5-[6-9]|[6-9])(?!\d)", Rules(writes=True, short=30 * MINUTE, long=12 * HOUR, minimum=1024)),
    (r"gpt-|(^|/)o[1-9]\b", Rules(minimum=1024)),
    (r"gemini-[3-9]", Rules(minimum=4096)),
    (r"gemini", Rules(minimum=2048)),
    (r"deepseek", Rules(short=HOUR, long=12 * HOUR, minimum=64)),
]


@lru_cache(maxsize=4096)
def rules_for(provider: str, model: str) -> Rules:
    if provider.lower() == "groq":
        return Rules(short=2 * HOUR, long=2 * HOUR)
    name = model.lower().replace(".", "-")
    return next((rules for pattern, rules in _FAMILIES if re.search(pattern, name)), Rules())
