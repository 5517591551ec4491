"""The provider that a model's name implies."""

import re
from functools import lru_cache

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


@lru_cache(maxsize=4096)
def infer_provider(model: str) -> str:
    """Empty when the name does not say, as with open models that many providers host."""
    name = model.lower()
    prefix, slash, _ = name.partition("/")
    if slash and prefix in _GATEWAYS:
        return _GATEWAYS[prefix]
    return next((provider for provider, pattern in _PATTERNS.items() if re.match(pattern, name)), "")
