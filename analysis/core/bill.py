"""Why the bill changed between two periods.

For each prompt and model, cost = calls x model's share x (input size x price x caching + output size x price).
Each factor's part is its Shapley value: its effect averaged over every order of changing the factors. So the
parts do not depend on an order, and sum to the whole.
"""

from itertools import product
from math import factorial

import numpy as np
import polars as pl
from numpy.typing import NDArray

FACTORS = ("volume", "model_mix", "prices", "prompt_size", "output_size", "caching")
_WORK, _MODEL = ["environment", "service", "prompt"], ["provider", "model"]
_SUMS = [
    "priced",
    "uncached",
    "cache_read",
    "cache_write",
    "cache_write_long",
    "output",
    "cost",
    "full_cost",
    "output_cost",
]

Terms = dict[str, NDArray[np.float64]]
# Which factor moves each term.
_MOVED_BY = {
    "calls": "volume",
    "share": "model_mix",
    "input_price": "prices",
    "output_price": "prices",
    "input_size": "prompt_size",
    "output_size": "output_size",
    "paid_share": "caching",
}


def explain(before: pl.DataFrame, after: pl.DataFrame) -> dict[str, int]:
    """Picodollars for each factor, from two rollups. They sum exactly to the change in cost."""
    both = _terms(before).join(_terms(after), on=[*_WORK, *_MODEL], how="full", coalesce=True, suffix="_after")
    old, new = _side(both, "", "_after"), _side(both, "_after", "")
    costs = {
        changed: _cost(
            {term: (new if changed[FACTORS.index(factor)] else old)[term] for term, factor in _MOVED_BY.items()}
        )
        for changed in product((False, True), repeat=len(FACTORS))
    }
    parts = dict.fromkeys(FACTORS, 0.0)
    for changed, cost in costs.items():
        for place, factor in enumerate(FACTORS):
            if not changed[place]:
                orders = factorial(sum(changed)) * factorial(len(FACTORS) - sum(changed) - 1)
                effect = costs[*changed[:place], True, *changed[place + 1 :]] - cost
                parts[factor] += effect * orders / factorial(len(FACTORS))
    return apportion(parts, int(after["cost"].sum()) - int(before["cost"].sum()))


def apportion(parts: dict[str, float], total: int) -> dict[str, int]:
    """Round parts to whole numbers that sum to the total. The largest takes what rounding leaves."""
    rounded = {name: round(part) for name, part in parts.items()}
    rounded[max(parts, key=lambda name: abs(parts[name]))] += total - sum(rounded.values())
    return rounded


def _terms(rollup: pl.DataFrame) -> pl.DataFrame:
    sums = rollup.group_by(*_WORK, *_MODEL).agg(pl.col(_SUMS).sum().cast(pl.Float64)).filter(pl.col("priced") > 0)
    calls, output, output_cost = pl.col("priced"), pl.col("output"), pl.col("output_cost")
    tokens = pl.sum_horizontal("uncached", "cache_read", "cache_write", "cache_write_long").clip(1)
    at_base_price = pl.col("full_cost") - output_cost
    return sums.sort(pl.col(*_WORK, *_MODEL).cast(pl.String)).select(
        *_WORK,
        *_MODEL,
        calls=calls.sum().over(_WORK),
        share=calls / calls.sum().over(_WORK),
        input_size=tokens / calls,
        output_size=output / calls,
        input_price=at_base_price / tokens,
        output_price=pl.when(output > 0).then(output_cost / output),
        paid_share=pl.when(at_base_price > 0).then((pl.col("cost") - output_cost) / at_base_price),
    )


def _side(both: pl.DataFrame, own: str, other: str) -> Terms:
    """What one period lacks it borrows from the other, so a new model is all mix and a new prompt all volume."""
    calls = pl.col(f"calls{own}").max().over(_WORK)
    terms = {term: pl.coalesce(f"{term}{own}", f"{term}{other}", 0) for term in _MOVED_BY}
    terms |= {"calls": calls, "share": pl.when(calls.is_null()).then(f"share{other}").otherwise(f"share{own}")}
    return {term: values.to_numpy() for term, values in both.select(**terms).fill_null(0).to_dict().items()}


def _cost(terms: Terms) -> float:
    for_input = terms["input_size"] * terms["input_price"] * terms["paid_share"]
    return float((terms["calls"] * terms["share"] * (for_input + terms["output_size"] * terms["output_price"])).sum())
