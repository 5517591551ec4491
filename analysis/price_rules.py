"""A project's price rules. Changing one reprices the calls that it touches."""

from datetime import datetime, time

from analysis import chores
from analysis.core.adjustments import Adjustment, Book
from analysis.models import PriceRule
from ingest import database
from ingest.models import Project, Step
from ingest.records import BUCKETS, to_micros
from ingest.spans import ALWAYS, Span

_SAME_FIELDS = ("kind", "model", "provider", "discount", "alias_model", "alias_provider", "lifetime", "minimum")


def book_of(project: Project) -> Book:
    return Book(
        [
            Adjustment(
                **{name: getattr(rule, name) for name in _SAME_FIELDS},
                since=_start(project, rule),
                rates=tuple(getattr(rule, bucket) for bucket in BUCKETS),
            )
            for rule in project.price_rules.order_by("-pk")
        ]
    )


def add(project: Project, rule: PriceRule) -> None:
    """It takes the place of a rule of its kind for the same model and date."""
    with database.writing():
        project.price_rules.filter(kind=rule.kind, model=rule.model, provider=rule.provider, since=rule.since).delete()
        rule.project = project
        rule.save()
        _reprice(project, rule)


def remove(project: Project, rule: PriceRule) -> None:
    with database.writing():
        rule.delete()
        _reprice(project, rule)


def _reprice(project: Project, rule: PriceRule) -> None:
    chores.book(project, Step.DIGEST, [Span(_start(project, rule), ALWAYS.end)])


def _start(project: Project, rule: PriceRule) -> int:
    return max(to_micros(datetime.combine(rule.since, time(), project.zone)), 0) if rule.since else 0
