"""Gathers the list of prompts."""

from collections import Counter

from analysis.core.rollups import Figures
from dashboard import exports, figures
from dashboard.scope import Built, Scope

_SHOWN = 200
FIGURES = ("calls", "cost_usd", "hit_rate", "invalidation_rate", "wasted_usd", "savings_usd", "unpriced_calls")


def build(scope: Scope) -> Built:
    still_open = scope.query.finding_rows().filter(status="open", expected_at=None)
    findings = Counter(still_open.values_list("prompt", flat=True))
    rows: list[Figures] = [
        with_waste(found) | {"prompt": name, "open_findings": findings[name]}
        for (name,), found in sorted(scope.call_figures(["prompt"]).items())
    ]
    rows.sort(key=figures.costliest_first)
    most = max((row["cost_usd"] or 0 for row in rows), default=0) or 1
    shown = [
        row | {"url": scope.url("prompt", prompt=[row["prompt"]]), "bar": f"{(row['cost_usd'] or 0) / most:.1%}"}
        for row in rows[:_SHOWN]
    ]
    page = {
        "controls": scope.controls(),
        "rows": shown,
        "left_out": len(rows) - len(shown),
        "unpriced_calls": sum(row["unpriced_calls"] for row in rows),
    }
    return page, {"prompts": lambda: exports.Table(("prompt", *FIGURES, "open_findings"), rows)}


def with_waste(found: Figures) -> Figures:
    known = [amount for amount in found["waste_usd"].values() if amount is not None]
    return found | {"wasted_usd": sum(known) if known else None}
