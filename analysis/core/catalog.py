"""List prices. The only module that knows genai-prices."""

import json
import re
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from genai_prices import data_snapshot
from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices, _providers_from_raw
from genai_prices.units import UnitRegistry, _get_registry

from ingest.records import to_datetime

# When the pinned release of genai-prices was published. It does not say so itself.
BUNDLED_VERSION, BUNDLED_ON = "0.4.2", date(2026, 12, 28)


class Table:
    """One edition of the list prices."""

    def __init__(self, snapshot: data_snapshot.DataSnapshot) -> None:
        self.snapshot = snapshot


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
_CLAUDE_VERSION = re.compile(r"claude-[a-z]+-(\d)(?:-(\d)(?!\d))?")
_in_use: Table | None = None


@cache
def bundled() -> Table:
    return Table(data_snapshot.get_snapshot())


def parse(document: bytes) -> Table:
    """An edition as genai-prices publishes it. Raises ValueError for anything else."""
    match json.loads(document):
        case {"units": dict() as units, "providers": [_, *_] as providers}:
            try:
                registry = UnitRegistry(units)
            except (AttributeError, KeyError, TypeError):
                raise ValueError("The table's units are malformed.") from None
        case [_, *_] as providers:
            registry = _get_registry()
        case _:
            raise ValueError("The document is not a price table.")
    return Table(data_snapshot.DataSnapshot(_providers_from_raw(providers, registry), True, _registry=registry))


def use(table: Table | None) -> None:
    global _in_use
    _in_use = table


def differ(old: Table, new: Table, provider: str, model: str) -> bool:
    found = (_find(table, provider, model) for table in (old, new))
    before, after = (entry and (entry[1].prices, entry[1].price_variants) for entry in found)
    return before != after


def list_prices(provider: str, model: str, tier: str, region: str, at: int) -> Bands:
    """The prices in force at a time; empty for a model that the table lacks."""
    found = _find(_in_use or bundled(), provider, model)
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
    if _has_regional_surcharge(seller, info, region.lower()):
        factor *= Decimal("1.1")
    return {above: rates.times(factor) for above, rates in _bands(price, info).items()}


def _has_regional_surcharge(seller: Provider, info: ModelInfo, region: str) -> bool:
    """Recent Claude models cost a tenth more when held to a region. On Bedrock the model's prefix says so."""
    named = _CLAUDE_VERSION.match(info.id)
    version = (int(named[1]), int(named[2] or 0)) if named else (0, 0)
    if seller.id == "google":
        return region not in ("", "global") and version >= (4, 5)
    return seller.id == "anthropic" and region == "us" and version >= (4, 6)


@lru_cache(maxsize=4096)
def _find(table: Table, provider: str, model: str) -> tuple[Provider, ModelInfo] | None:
    seller = _PROVIDER_IDS.get(provider.lower(), provider.lower())
    bare = model.rpartition("/")[2]
    attempts = [(model, seller or None), (bare, seller or None)]
    if _CLOSED_MODEL.match(bare.lower()):
        attempts.append((bare, None))
    for name, provider_id in attempts:
        try:
            return table.snapshot.find_provider_model(name, None, provider_id, None)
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
