"""List prices. The only module that knows genai-prices."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from genai_prices import data_snapshot
from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

from ingest.records import to_datetime


class Rates(NamedTuple):
    """Dollars per million tokens of each bucket."""

    uncached: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_long: Decimal
    output: Decimal

    def times(self, factor: Decimal) -> "Rates":
        return Rates(*(rate * factor for rate in self))


# Rates by the input size that a call must exceed to pay them; -1 for the base rates.
Bands = dict[int, Rates]

_PROVIDER_IDS = {"x_ai": "x-ai", "azure.ai.openai": "azure", "azure_openai": "azure", "azure_ai": "azure"}
# Only its maker and the big clouds sell such a model, so an unknown gateway most likely passes on the list price.
_CLOSED_MODEL = re.compile(r"claude|gpt-\d|gemini|grok|o[1-9]\b")
_TIER_CONTEXTS = {
    "batch": {"processing": "batch"},
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
    "fast": {"service_tier": "fast", "speed": "fast"},
    "ultrafast": {"service_tier": "ultrafast"},
}
# These halve batch prices, though the table lacks that for some of their models and for older dates.
_HALF_PRICE_BATCH = {"anthropic", "aws", "azure", "google", "groq", "mistral", "openai"}
_CLAUDE_4_6_OR_LATER = re.compile(r"claude-[a-z]+-(4-[6-9]|[5-9])")


def list_prices(provider: str, model: str, tier: str, region: str, at: int) -> Bands:
    """The prices in force at a time; empty for a model that the table lacks."""
    found = _find(provider, model)
    if found is None:
        return {}
    seller, info = found
    moment = to_datetime(at)
    price = standard = info.get_prices(moment)
    if tier in _TIER_CONTEXTS and any(info is own for own in seller.models):
        price = info.get_prices(moment, _TIER_CONTEXTS[tier])
    factor = Decimal(1)
    if tier == "batch" and price == standard and seller.id in _HALF_PRICE_BATCH:
        factor /= 2
    if seller.id == "anthropic" and region.lower() == "us" and _CLAUDE_4_6_OR_LATER.match(info.id):
        factor *= Decimal("1.1")
    return {above: rates.times(factor) for above, rates in _bands(price, info).items()}


@lru_cache(maxsize=4096)
def _find(provider: str, model: str) -> tuple[Provider, ModelInfo] | None:
    seller = _PROVIDER_IDS.get(provider.lower(), provider.lower())
    bare = model.rpartition("/")[2]
    attempts = [(model, seller or None), (bare, seller or None)]
    if _CLOSED_MODEL.match(bare.lower()):
        attempts.append((bare, None))
    for name, provider_id in attempts:
        try:
            return data_snapshot.get_snapshot().find_provider_model(name, None, provider_id, None)
        except LookupError:
            continue
    return None


def _bands(price: ModelPrice, info: ModelInfo) -> Bands:
    units = (
        price.input_mtok,
        price.cache_read_mtok,
        price.cache_write_mtok,
        price.cache_write_1h_mtok,
        price.output_mtok,
    )
    if price.input_mtok is None and any(value is not None for value in vars(price).values()):
        return {}  # Sold by the minute or the request. A model with no prices at all is free.
    starts = {tier.start for unit in units if isinstance(unit, TieredPrices) for tier in unit.tiers}
    bands = {}
    for above in sorted({-1, *starts}):
        base, read, write, long, output = (_unit_price(unit, above) for unit in units)
        base = base or Decimal(0)
        if long is None and write is not None and "gpt-" in info.id:
            long = 2 * write  # GPT's 12-hour writes, for which the table has no unit
        write = base if write is None else write
        bands[above] = Rates(base, base if read is None else read, write, long or write, output or Decimal(0))
    return bands


def _unit_price(unit: Decimal | TieredPrices | None, above: int) -> Decimal | None:
    if not isinstance(unit, TieredPrices):
        return unit
    return next((tier.price for tier in reversed(unit.tiers) if tier.start <= above), unit.base)
