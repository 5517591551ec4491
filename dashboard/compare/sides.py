"""One release's or prompt version's calls and tasks, summed for each hour or minute."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from analysis.core import rollups, task_costs
from dashboard import tables
from dashboard.compare import uncertainty
from dashboard.compare.uncertainty import Array, Estimate
from dashboard.queries import Query
from ingest.records import HOUR, MINUTE, to_datetime

# Under this, blocks would be shorter than a conversation.
MIN_MINUTES = 20


class Side:
    def __init__(self, query: Query, hours: pl.DataFrame) -> None:
        """`hours` are the query's hourly rollups, and not empty."""
        self.query, self.hours = query, hours
        self.by_minute = hours["at"].n_unique() < 2 * uncertainty.BLOCKS
        self._calls = self._minutes() if self.by_minute else hours
        times = self._calls["at"].sort()
        self.first, self.last = to_datetime(times[0]), to_datetime(times[-1] + (MINUTE if self.by_minute else HOUR))
        self.is_brief = self.last - self.first < timedelta(minutes=MIN_MINUTES)
        self.busy_hours = min(hours["at"].n_unique(), (self.last - self.first) / timedelta(hours=1))

    def total(self, *columns: str) -> float:
        return float(sum(self._sums[column].sum() for column in columns))

    def ratio(self, top: tuple[str, ...], bottom: tuple[str, ...], counted: tuple[str, ...]) -> Estimate:
        """A column of `top` that begins with a minus is taken away."""
        tops, bottoms = (
            np.sum([self._sums[name.lstrip("-")] * (-1 if name[0] == "-" else 1) for name in names], axis=0)
            for names in (top, bottom)
        )
        return self._guarded(uncertainty.ratio(tops, bottoms, self.total(*counted)))

    def first_token(self, warm: bool, rank: int) -> Estimate:
        bins = self._bins.filter(pl.col("ttft") % 2 == int(warm))
        times, rows = np.unique(bins["at"].to_numpy(), return_inverse=True)
        numbers, columns = np.unique(bins["ttft"].to_numpy() // 2, return_inverse=True)
        counts = np.zeros((len(times), len(numbers)))
        counts[rows, columns] = bins["ttft_calls"].to_numpy()
        values = np.array([rollups.bin_middle(number) for number in numbers.tolist()])
        return self._guarded(uncertainty.percentile(counts, values, rank))

    def mix(self, key: pl.Expr) -> dict[object, float]:
        return dict(self.hours.group_by(key).agg(pl.col("calls").sum()).iter_rows())

    def _guarded(self, estimate: Estimate) -> Estimate:
        return Estimate(estimate.value) if self.is_brief else estimate

    @cached_property
    def _bins(self) -> pl.DataFrame:
        bins = self._calls.select("at", "ttft", "ttft_calls").drop_nulls("ttft").explode("ttft", "ttft_calls")
        return bins.group_by("at", "ttft").agg(pl.col("ttft_calls").cast(pl.Int64).sum())

    @cached_property
    def _sums(self) -> dict[str, Array]:
        sums: dict[str, Array] = {}
        tasks = self.query.tasks([], "minute" if self.by_minute else "hour")
        for rollup, columns in ((self._calls, rollups.SUMS), (tasks, task_costs.SUMS)):
            if rollup is None:
                sums |= dict.fromkeys(columns, np.zeros(0))
                continue
            by_time = rollup.group_by("at").agg(pl.col(columns).sum().cast(pl.Float64)).sort("at")
            sums |= {column: by_time[column].to_numpy() for column in columns}
        return sums

    def _minutes(self) -> pl.DataFrame:
        """Read for each run of busy hours, since a rollback can leave weeks between two."""
        hours, span = self.hours["at"].unique().sort().to_numpy(), self.query.span
        runs = np.split(hours, np.flatnonzero(np.diff(hours) > HOUR) + 1)
        edges = [(max(int(run[0]), span.start), min(int(run[-1]) + HOUR, span.end)) for run in runs]
        queries = [replace(self.query, start=to_datetime(start), end=to_datetime(end)) for start, end in edges]
        return pl.concat(part for query in queries if (part := query.table(tables.CALLS["minute"])) is not None)
