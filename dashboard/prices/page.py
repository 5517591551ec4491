"""What the Prices page lists."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from analysis import price_rules, price_updates
from analysis.models import PriceRule
from dashboard import figures, formats, tables
from dashboard.exports import Table
from dashboard.queries import Query
from ingest.models import Project
from ingest.records import BUCKETS, SECOND, to_micros

SHOWN_MODELS = 100
_RATE_NAMES = ("input", "read", "write", "long write", "output")
_RATE_COLUMNS = tuple(f"{bucket}_usd_per_million" for bucket in BUCKETS)


def models_in_use(project: Project, now: datetime, limit: int | None = SHOWN_MODELS) -> list[dict[str, Any]]:
    """With today's standard rates, unpriced ones first."""
    price_updates.use_current()
    book, at = price_rules.book_of(project), to_micros(now)
    used = figures.sums_by(Query(project).table(tables.CALLS["day"]), ["provider", "model"], ["calls", "priced"])
    rows = []
    for (provider, model), sums in sorted(used.items(), key=lambda item: (item[1]["priced"] > 0, -item[1]["calls"]))[
        :limit
    ]:
        bands, is_own = book.quote(provider, model, "", "", at)
        rules = book.rules(provider, model, at)
        rates = [_rate(rate) for rate in bands[-1]] if bands else []
        if rates and not rules.writes and not is_own:
            rates[2:4] = ["", ""]
        rows.append(
            {
                "provider": provider,
                "model": model,
                "calls": sums["calls"],
                "unpriced": sums["calls"] - sums["priced"],
                "rates": rates,
                **{name: bands[-1][place] for place, name in enumerate(_RATE_COLUMNS) if rates and rates[place]},
                "lifetime_s": rules.short // SECOND,
                "is_own": is_own,
                "dearer_above": min((above for above in bands if above > 0), default=None),
                "lifetime": formats.pause(rules.short),
                "minimum": rules.minimum,
            }
        )
    return rows


def models_table(project: Project, now: datetime) -> Table:
    columns = ("provider", "model", "calls", "unpriced", *_RATE_COLUMNS, "is_own", "dearer_above", "lifetime_s")
    return Table((*columns, "minimum"), models_in_use(project, now, limit=None))


def rules_table(project: Project) -> Table:
    columns = ("provider", "model", "kind", "since", *BUCKETS, "discount", "alias_provider", "alias_model")
    return Table((*columns, "lifetime", "minimum"), project.price_rules.order_by("model", "since").values())


def describe(rule: PriceRule) -> str:
    if rule.discount is not None:
        return f"{abs(rule.discount.normalize()):f}% {'off' if rule.discount >= 0 else 'over'} the list price"
    if rule.kind == PriceRule.Kind.ALIAS:
        return f"Is {rule.alias_model}" + (f" at {rule.alias_provider}" if rule.alias_provider else "")
    parts = [
        f"{name} {_rate(rate)}"
        for name, bucket in zip(_RATE_NAMES, BUCKETS, strict=True)
        if (rate := getattr(rule, bucket)) is not None
    ]
    if rule.lifetime:
        parts.append(f"lifetime {formats.pause(rule.lifetime * SECOND)}")
    if rule.minimum is not None:
        parts.append(f"minimum {rule.minimum:,} tokens")
    return ", ".join(parts).capitalize()


def _rate(dollars: Decimal) -> str:
    places = max(2, len(f"{dollars:.6f}".rstrip("0").partition(".")[2]))
    return f"${dollars:,.{places}f}"
