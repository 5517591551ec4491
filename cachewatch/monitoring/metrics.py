"""One project's figures for Prometheus. Every label comes from a fixed list, but for the project's own name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Sum
from django.utils import timezone
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from analysis import pipeline
from analysis.models import Finding
from cachewatch.monitoring import backlog, intake, watch
from dashboard.queries import Query
from ingest.models import Project

WINDOWS = {"1h": timedelta(hours=1), "24h": timedelta(hours=24)}
# A figure's name in the read API: its meaning, and the label of its parts if it has any.
_FIGURES = {
    "calls": ("Calls that started in the window.", None),
    "hit_rate": ("The share of input tokens that were read from the cache.", None),
    "invalidation_rate": ("The share of calls that lost a cache they should have had.", None),
    "cost_usd": ("What the priced calls cost.", None),
    "savings_usd": ("What caching saved.", None),
    "cost_per_completed_task_usd": ("The mean cost of a completed task.", None),
    "unpriced_calls": ("Calls with no known price.", None),
    "tokens": ("Tokens by how they were billed.", "bucket"),
    "verdicts": ("Calls by what the cache did.", "verdict"),
    "waste_usd": ("What avoidable misses cost.", "verdict"),
}

Sample = tuple[dict[str, str], Any]


@dataclass
class ProjectCollector(Collector):
    project: Project

    def collect(self) -> Iterator[Metric]:
        yield from self._jobs()
        yield from self._figures()
        yield from self._findings()

    def _jobs(self) -> Iterator[Metric]:
        received = intake.total(self.project)
        yield self._metric("received_calls", "Calls stored, repeats included.", [({}, received)], "counter")
        lags = [({"stage": stage}, backlog.lag(self.project, stage).total_seconds()) for stage in pipeline.STAGES]
        yield self._metric("job_lag_seconds", "How long the stage's oldest work has waited.", lags)
        stuck = set(watch.stuck().filter(project=self.project).values_list("stage", flat=True))
        flags = [({"stage": stage}, stage in stuck) for stage in pipeline.STAGES]
        yield self._metric("job_stuck", "1 if the stage's work has stopped moving.", flags)
        silence = (timezone.now() - watch.pulse().swept_at).total_seconds()
        yield self._metric("heartbeat_age_seconds", "The time since the jobs' last heartbeat.", [({}, silence)])

    def _figures(self) -> Iterator[Metric]:
        # Whole minutes, so that scrapes share the query layer's caches.
        end = timezone.now().replace(second=0, microsecond=0)
        totals = {window: Query(self.project, end - length, end).totals() for window, length in WINDOWS.items()}
        for name, (meaning, label) in _FIGURES.items():
            samples = [
                ({"window": window} | ({label: part} if label else {}), value)
                for window, figures in totals.items()
                for part, value in (figures[name] if label else {"": figures[name]}).items()
            ]
            yield self._metric(name, meaning, samples)

    def _findings(self) -> Iterator[Metric]:
        rows = self.project.findings.filter(status=Finding.Status.OPEN, expected_at=None)
        counts = dict(rows.values_list("kind").annotate(Count("pk")))
        by_kind = [({"kind": kind}, counts.get(kind, 0)) for kind in Finding.Kind.values]
        yield self._metric("open_findings", "Open findings that are not marked as expected.", by_kind)
        cost = rows.aggregate(usd=Sum("extra_cost_per_day_usd"))["usd"] if counts else 0
        yield self._metric("open_findings_usd_per_day", "What those findings cost a day.", [({}, cost)])

    def _metric(self, name: str, meaning: str, samples: Iterable[Sample], kind: str = "gauge") -> Metric:
        """An unknown value has no sample."""
        metric = Metric(f"cachewatch_{name}", meaning, kind)
        sample_name = f"{metric.name}_total" if kind == "counter" else metric.name
        for labels, value in samples:
            if value is not None:
                metric.add_sample(sample_name, {"project": self.project.slug, **labels}, value)
        return metric
