"""A project's own word on prices and cache rules, laid over the published ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import NamedTuple

from analysis.core import catalog, families
from analysis.core.catalog import Bands, Rates
from analysis.core.families import Rules
from ingest.records import SECOND


@dataclass(frozen=True)
class Adjustment:
    """One of: own rates, a discount, an alias, or a lifetime and a minimum."""

    kind: str
    model: str  # * stands for any text
    provider: str = ""  # empty for any
    since: int = 0
    rates: tuple[Decimal | None, ...] = ()  # by bucket
    discount: Decimal | None = None  # percent
    alias_model: str = ""
    alias_provider: str = ""
    lifetime: int | None = None  # seconds
    minimum: int | None = None

    def covers(self, provider: str, model: str) -> bool:
        pattern = self.model.lower().replace("[", "[[]").replace("?", "[?]")
        return self.provider.lower() in ("", provider.lower()) and fnmatchcase(model.lower(), pattern)


class Quote(NamedTuple):
    bands: Bands
    is_own: bool  # then it wins over what the provider says it billed


class Book:
    def __init__(self, adjustments: Sequence[Adjustment] = ()) -> None:
        # The narrowest wins, then the latest.
        self._adjustments = sorted(
            adjustments,
            key=lambda each: ("*" not in each.model, len(each.model), bool(each.provider), each.since),
            reverse=True,
        )

    def quote(self, provider: str, model: str, tier: str, region: str, at: int) -> Quote:
        names = self._names(provider, model, at)
        listed = catalog.list_prices(*names[-1], tier, region, at)
        own = self._find(("rates", "discount"), names, at)
        if own is None:
            return Quote(listed, is_own=False)
        if own.discount is not None:
            return Quote({above: rates.times(1 - own.discount / 100) for above, rates in listed.items()}, bool(listed))
        standard = catalog.list_prices(*names[-1], "", "", at).get(-1)
        return Quote(_negotiated(own.rates, standard, listed), is_own=True)

    def rules(self, provider: str, model: str, at: int) -> Rules:
        names = self._names(provider, model, at)
        rules, own = families.rules_for(*names[-1]), self._find(("cache",), names, at)
        if own is not None and own.minimum is not None:
            rules = replace(rules, minimum=own.minimum)
        if own is not None and own.lifetime:
            lifetime = own.lifetime * SECOND
            rules = replace(rules, fixed=lifetime, short=lifetime, long=max(rules.long, lifetime))
        return rules

    def _names(self, provider: str, model: str, at: int) -> list[tuple[str, str]]:
        """The provider and model as sent, then those that an alias gives."""
        alias = self._find(("alias",), [(provider, model)], at)
        return [(provider, model), *([(alias.alias_provider or provider, alias.alias_model)] if alias else [])]

    def _find(self, kinds: tuple[str, ...], names: list[tuple[str, str]], at: int) -> Adjustment | None:
        in_force = (each for each in self._adjustments if each.kind in kinds and each.since <= at)
        return next((each for each in in_force if any(each.covers(*name) for name in names)), None)


def _negotiated(given: tuple[Decimal | None, ...], standard: Rates | None, listed: Bands) -> Bands:
    """Own rates are for the standard tier. The list's proportions fill in blanks, other tiers and long prompts."""
    base = given[0] or Decimal(0)
    if standard is None or not standard.uncached:
        _, read, write, long, output = given
        write = base if write is None else write
        return {
            -1: Rates(
                base, base if read is None else read, write, write if long is None else long, output or Decimal(0)
            )
        }
    own = [
        usual * base / standard.uncached if rate is None else rate for rate, usual in zip(given, standard, strict=True)
    ]
    return {
        above: Rates(
            *(rate * here / usual if usual else rate for rate, here, usual in zip(own, rates, standard, strict=True))
        )
        for above, rates in listed.items()
    }
