"""The gaps between a prompt's calls, against its models' lifetimes."""

from collections import Counter
from typing import Any

import polars as pl

from analysis import sheets
from analysis.core import gaps
from dashboard import exports, tables
from dashboard.prompts.gap_chart import gap_chart
from dashboard.queries import Query
from ingest.records import HOUR, SECOND

KINDS = {"all": "All", "turns": "Conversation turns", "shared": "Shared prefix"}
_GAPS = tables.Table("gaps", "day", "calls", gaps.roll_up)
_MOST_LIFETIMES = 4


class Pauses:
    def __init__(self, query: Query) -> None:
        self._query = query
        rollup = query.table(_GAPS)
        self._counts = {} if rollup is None else gaps.histogram(rollup)

    def describe(self, kind: str) -> dict[str, Any]:
        counts: Counter[tuple[int, str]] = Counter()
        for (number, is_turn, outcome), calls in self._counts.items():
            if kind == "all" or is_turn == (kind == "turns"):
                counts[number, outcome] += calls
        if not counts:
            return {"any": bool(self._counts)}
        lifetimes = self._lifetimes()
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

    def _lifetimes(self) -> list[int]:
        """Those that the advice weighs for these calls' models."""
        query = self._query
        signs = sheets.despite_jobs(lambda: sheets.read(query.project, "replay", query.span))
        if signs is None:
            return []
        days = tables.during(query.span._replace(start=query.span.start - 25 * HOUR))
        rules = signs.lazy().filter(query.matches, days)
        offered = rules.select("short_life", pl.when(pl.col("offers_long") > 0).then("long_life")).unique().collect()
        return sorted({life for row in offered.iter_rows() for life in row if life})[:_MOST_LIFETIMES]
