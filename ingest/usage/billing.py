"""What a usage object says of the bill: its amount, and the tier and place that set the price."""

from typing import Any

from ingest.usage.fields import Usage

_TICKS_PER_USD = 1e10
_ABSENT = (None, None, None)
_TIERS: dict[str, str] = {
    **{tier: tier for tier in ("batch", "flex", "priority", "fast", "ultrafast")},
    "on_demand_priority": "priority",
    "on_demand_flex": "flex",
}
_TRAFFIC_TYPES = {3: "priority", 4: "flex"}  # Vertex's enum, which can arrive as its number


def billed_usd(usage: Usage, provider: str) -> float | None:
    if usage.cost_in_usd_ticks is not None:
        return usage.cost_in_usd_ticks / _TICKS_PER_USD
    # Gateways put their estimates in `cost` too. Only OpenRouter's is a bill.
    if not isinstance(usage.cost, float) or (usage.is_byok is None and provider.lower() != "openrouter"):
        return None
    if not usage.is_byok:
        return usage.cost
    # With the customer's own key, `cost` is OpenRouter's fee alone and the provider bills the rest.
    upstream = usage.cost_details.upstream_inference_cost if usage.cost_details else None
    return usage.cost + upstream if upstream else None


def tier_named(name: Any) -> str:
    """Empty for the standard tier, which providers have many names for."""
    if isinstance(name, dict):
        name = name.get("type")
    return _TIERS.get(name.lower(), "") if isinstance(name, str) else ""


def service_tier(usage: Usage) -> str:
    if usage.speed == "fast":
        return "fast"
    if traffic := usage.trafficType or usage.traffic_type:
        return _TRAFFIC_TYPES.get(traffic, "") if isinstance(traffic, int) else tier_named(traffic)
    if details := usage.input_token_details:
        if (details.priority, details.priority_cache_read, details.priority_cache_creation) != _ABSENT:
            return "priority"
        if (details.flex, details.flex_cache_read, details.flex_cache_creation) != _ABSENT:
            return "flex"
    name = usage.service_tier or usage.serviceTier
    return tier_named(name) if name else ""


def region(usage: Usage) -> str:
    return "" if usage.inference_geo == "not_available" else usage.inference_geo or ""
