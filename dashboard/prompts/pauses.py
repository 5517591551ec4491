"""The gaps between a prompt's calls, against its models' lifetimes."""

from collections import Counter
from typing import Any

import polars as pl

from analysis import price_rules
from analysis.core import gaps
from dashboard import exports, tables
from dashboard.prompts.gap_chart import gap_chart
from dashboard.queries import Query
from ingest.records import SECOND

KINDS = {"all": "All", "turns": "Conversation turns", "shared": "Shared prefix"}
_GAPS = tables.Table("gaps", "day", "calls", gaps.roll_up)
_MOST_LIFETIMES = 4


class Pauses:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._rollup = rollup = query.table(_GAPS)
        self._counts = {} if rollup is None else gaps.histogram(rollup)

    def describe(self, kind: str) -> dict[str, Any]:
        counts: Counter[tuple[int, str]] = Counter()
        for (number, is_turn, outcome), calls in self._counts.items():
            if kind == "all" or is_turn == (kind == "turns"):
                counts[number, outcome] += calls
        if self._rollup is None or not counts:
            return {"any": bool(self._counts)}
        lifetimes = self._lifetimes(self._rollup)
        # A lifetime of the project's own can fall inside a bin, which is then not counted as within it.
        within = [
            (lifetime, sum(calls for (number, _), calls in counts.items() if gaps.EDGES[number] <= lifetime))
            for lifetime in lifetimes
        ]
        return {
            "any": True,
            "chart": gap_chart(counts, lifetimes, self._query.project.zone),
            "calls": counts.total(),
            "outcomes": {name: sum(n for (_, each), n in counts.items() if each == name) for name in gaps.OUTCOMES},
            "within": [
                {"lifetime": lifetime, "share": calls / counts.total(), "is_exact": lifetime in gaps.EDGES}
                for lifetime, calls in within
            ],
        }

    def table(self) -> exports.Table:
        rows = [
            {
                "kind": "conversation_turn" if is_turn else "shared_prefix",
                "over_seconds": gaps.EDGES[number - 1] // SECOND if number else 0,
                "up_to_seconds": gaps.EDGES[number] // SECOND,
                **{outcome: self._counts.get((number, is_turn, outcome), 0) for outcome in gaps.OUTCOMES},
            }
            for is_turn, number in sorted({(is_turn, number) for number, is_turn, _ in self._counts})
        ]
        return exports.Table(("kind", "over_seconds", "up_to_seconds", *gaps.OUTCOMES), rows)

    def _lifetimes(self, rollup: pl.DataFrame) -> list[int]:
        """Each model's shortest, and its longer one where that is sold at a price of its own."""
        book, found = price_rules.book_of(self._query.project), set()
        for provider, model, at in rollup.group_by("provider", "model").agg(pl.col("at").max()).iter_rows():
            rules = book.rules(provider, model, at)
            found.add(rules.short)
            rates = book.quote(provider, model, "", "", at).bands.get(-1)
            if rules.writes and not rules.fixed and rates and rates.cache_write_long > rates.cache_write:
                found.add(rules.long)
        return sorted(found)[:_MOST_LIFETIMES]
