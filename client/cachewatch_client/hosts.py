"""What a client says of who sends the bill. Where it says nothing, the server goes by the model's name."""

from __future__ import annotations

from typing import Any

from cachewatch_client.values import field

_BY_CLASS = {"Bedrock": "bedrock", "Vertex": "vertex", "Azure": "azure", "Foundry": "azure"}
_BY_HOST = {
    "openrouter.ai": "openrouter",
    "groq.com": "groq",
    "cerebras.ai": "cerebras",
    "together.xyz": "together",
    "fireworks.ai": "fireworks",
    "azure.com": "azure",
    "aiplatform.googleapis.com": "vertex",
}


def host_labels(client: Any, model: Any) -> dict[str, Any]:
    classes = " ".join([kind.__name__ for kind in type(client).__mro__])
    host = client.base_url.host
    provider = next((name for word, name in _BY_CLASS.items() if word in classes), None)
    provider = provider or next((name for domain, name in _BY_HOST.items() if host.endswith(domain)), None)
    if provider == "bedrock" or host.startswith("bedrock"):
        # The response's model lacks the prefix, such as `us.`, that sets the price.
        return {"provider": "bedrock", "model": model, "region": field(client, "aws_region")}
    return {"provider": provider, "region": field(client, "region") if provider == "vertex" else None}
