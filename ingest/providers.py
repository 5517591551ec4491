"""One name for each provider, from a tool's spelling of it or from the model."""

import re
from functools import lru_cache

from ingest.limits import MAX_LABEL

_GATEWAYS = {"vertex_ai": "vertex", "bedrock_converse": "bedrock"} | {
    name: name for name in ("azure", "bedrock", "cerebras", "groq", "ollama", "openrouter", "perplexity", "vertex")
}
# The first that matches decides: hosts' spellings come before the makers' own.
_PATTERNS = {
    "bedrock": r"arn:aws|([a-z-]+\.)?(ai21|amazon|anthropic|cohere|deepseek|google|meta|mistral|openai|qwen)\.[a-z]",
    "vertex": r"(projects|publishers)/|claude.*@",
    "anthropic": r"(.*/)?claude",
    "openai": r"(.*/|ft:)?(gpt-(?!oss)|chatgpt|codex|o\d(-|:|$)|text-embedding-(3|ada))",
    "google": r"(.*/)?gemini",
    "xai": r"(.*/)?grok",
    "deepseek": r"(deepseek/)?deepseek-(?!ai/)",
    "mistral": r"(.*/)?(open-)?(mistral|mixtral|ministral|magistral|codestral|devstral|pixtral|voxtral)",
    "cohere": r"(.*/)?command-",
    "perplexity": r"sonar",
}
_SPELLINGS = {
    "bedrock": r"aws|.*bedrock.*",
    "vertex": r".*vertex.*",
    "azure": r"(az|azure)([._ -].*)?",
    "google": r"gcp\..*|gemini|google([._ -].*)?",
    "xai": r"x[_-]?ai(\..*)?",
    "mistral": r"mistral.*",
    "": r"langchain|litellm|llama_?index|strands-agents|_other",
}


def provider_named(spelling: str) -> str:
    """Empty for a framework that gives its own name. Vercel AI adds the API, as in "openai.chat"."""
    name = spelling.strip().lower()
    known = (provider for provider, pattern in _SPELLINGS.items() if re.fullmatch(pattern, name[:MAX_LABEL]))
    return next(known, re.sub(r"\.(chat|messages|responses|completion|embeddings?)$", "", name))


@lru_cache(maxsize=4096)
def infer_provider(model: str) -> str:
    """Empty when the name does not say, as with open models that many providers host."""
    name = model.lower()
    prefix, slash, _ = name.partition("/")
    if slash and prefix in _GATEWAYS:
        return _GATEWAYS[prefix]
    return next((provider for provider, pattern in _PATTERNS.items() if re.match(pattern, name)), "")
