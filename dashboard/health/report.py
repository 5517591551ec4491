"""What the Health page and the overview's notice say, from the small sheets that `digest` makes."""

from functools import cached_property
from typing import Any

import polars as pl
from django.template.defaultfilters import pluralize
from django.utils import timezone

from analysis import sheets
from analysis.core import health, twins
from analysis.core.health import GAPS, SENDER
from analysis.core.pricing import dollars
from dashboard import formats
from dashboard.health.tags import TAGS
from ingest import rejections
from ingest.models import Project
from ingest.records import DAY, to_datetime, to_micros
from ingest.spans import ALWAYS

Row = dict[str, Any]

MAX_ROWS = 50
# A fault is current if it was seen this close to the project's last call.
CURRENT = 7 * DAY
_SUMS = (pl.col("calls", *GAPS).sum(), pl.col("last", *(f"{gap}_last" for gap in GAPS)).max())


class Report:
    def __init__(self, project: Project, max_rows: int = MAX_ROWS) -> None:
        self.project, self.max_rows = project, max_rows

    @cached_property
    def rejected(self) -> list[Row]:
        return [
            {"source": row.source, "reason": row.reason, "count": row.count, "last": to_datetime(row.last)}
            for row in rejections.lately(self.project)
        ]

    @cached_property
    def senders(self) -> list[Row]:
        return self._rows(self._by_sender)

    @property
    def more_senders(self) -> int:
        return 0 if self._by_sender is None else max(self._by_sender.height - self.max_rows, 0)

    @cached_property
    def unpriced(self) -> list[Row]:
        days = self._days
        return self._lacking(
            None if days is None else days.filter(pl.col("unpriced") > 0).group_by("provider", "model").agg(*_SUMS),
            "unpriced",
        )

    @cached_property
    def unreported(self) -> list[Row]:
        return self._lacking(self._by_sender, "unreported")

    @cached_property
    def untimed(self) -> list[Row]:
        return self._lacking(self._by_sender, "untimed")

    @cached_property
    def doubled(self) -> list[Row]:
        found = whole_sheet(self.project, "twins")
        rows = self._rows(None if found is None else twins.suspects(found))
        for row in rows:
            row["cost"] = dollars(row["cost"] if row["priced"] else None)
            sides = [dict(zip(SENDER, map(row.get, side), strict=True)) for side in (SENDER, twins.OTHER_SENDER)]
            row["sides"] = sides[:1] if sides[0] == sides[1] else sides
        return rows

    @cached_property
    def tags(self) -> list[Row]:
        """Every tag with its coverage. The one that would help most is `best`."""
        if self._days is None:
            return []
        days = self._days.filter(pl.col("day") > self._since - DAY)
        best = health.most_helpful_tag(days)
        return [
            {"name": name, "tag": TAGS[name], "share": share, "best": name == best}
            for name, share in health.coverage(days).items()
        ]

    @property
    def best_tag(self) -> Row | None:
        return next((row for row in self.tags if row["best"]), None)

    @cached_property
    def concerns(self) -> list[str]:
        """What is wrong now, a phrase each. A missing tag is advice, and is not among them."""
        yesterday = to_datetime(to_micros(timezone.now()) - DAY)
        rejected = sum(row["count"] for row in self.rejected if row["last"] >= yesterday)
        counts = (
            (rejected, "rejected record", ""),
            (_current(self.doubled), "case", " of calls sent twice"),
            (_current(self.unpriced), "model", " without a price"),
            (_current(self.unreported), "source", " without cache counters"),
            (_current(self.untimed), "source", " without start times"),
        )
        return [f"{formats.count(count)} {noun}{pluralize(count)}{rest}" for count, noun, rest in counts if count]

    @cached_property
    def _days(self) -> pl.DataFrame | None:
        return whole_sheet(self.project, "health")

    @cached_property
    def _by_sender(self) -> pl.DataFrame | None:
        if self._days is None:
            return None
        return self._days.group_by(SENDER).agg(*_SUMS).sort("calls", *SENDER, descending=[True, False, False, False])

    @cached_property
    def _since(self) -> int:
        return 0 if self._days is None else int(self._days.select(pl.col("last").max()).item() or 0) - CURRENT

    def _lacking(self, sums: pl.DataFrame | None, gap: str) -> list[Row]:
        if sums is None:
            return []
        lacking = sums.filter(pl.col(gap) > 0).with_columns(lacking=gap, last=f"{gap}_last")
        return self._rows(lacking.sort("last", "lacking", descending=True))

    def _rows(self, table: pl.DataFrame | None) -> list[Row]:
        return [
            row
            | {name: to_datetime(row[name]) for name in ("first", "last") if name in row}
            | {"current": row["last"] >= self._since}
            for row in ([] if table is None else table.head(self.max_rows).iter_rows(named=True))
        ]


def whole_sheet(project: Project, name: str) -> pl.DataFrame | None:
    def read() -> pl.DataFrame | None:
        entries = [entry for entry in sheets.fewest(project, name, ALWAYS) if entry.rows]
        key = (name, *(entry.checksum for entry in entries))
        return sheets.derived(key, lambda: pl.concat(sheets.load(entries), rechunk=True)) if entries else None

    return sheets.despite_jobs(read)


def _current(rows: list[Row]) -> int:
    return sum(row["current"] for row in rows)
