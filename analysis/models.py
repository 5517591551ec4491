from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from ingest.models import Project


class Sheet(models.Model):
    """One table that the analysis made from one block, such as its verdicts or its rollup by hour."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sheets", db_index=False)
    name = models.CharField(max_length=20)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    rows = models.IntegerField()
    checksum = models.BigIntegerField()
    data = models.BinaryField()  # Parquet

    class Meta:
        # Every column but the data, so that listing sheets reads none of it.
        indexes = [models.Index(fields=["project", "name", "start", "end", "rows", "checksum"], name="sheet_listing")]


class TaskLink(models.Model):
    """A time at which a task made a call. There is one in each block that holds some of the task."""

    pk = models.CompositePrimaryKey("project_id", "task", "at")
    project = models.ForeignKey(Project, models.CASCADE, related_name="task_links", db_index=False)
    task = models.BigIntegerField()  # a hash of its name
    at = models.BigIntegerField()


class BlameDay(models.Model):
    """One prompt's faults as they stood at the end of a UTC day: where blame picks up after a change."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="blame_days", db_index=False)
    line = models.BigIntegerField()  # a hash of the environment, service and prompt
    day = models.BigIntegerField()
    checksum = models.BigIntegerField()  # of all that the day was judged on
    faults = models.BinaryField()  # MessagePack

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "line", "day"], name="one_blame_day")]
        indexes = [models.Index(fields=["project", "day"])]


class Ruling(models.Model):
    """The verdict on one deploy for one prompt."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rulings", db_index=False)
    line = models.BigIntegerField()
    environment = models.CharField(max_length=200)
    service = models.CharField(max_length=200)
    prompt = models.CharField(max_length=200)
    name = models.CharField(max_length=200)
    release = models.CharField(max_length=200)
    prompt_version = models.CharField(max_length=200)
    at = models.BigIntegerField()
    until = models.BigIntegerField()
    verdict = models.CharField(max_length=10)
    reason = models.CharField(max_length=20)
    calls = models.BigIntegerField()
    input = models.BigIntegerField()
    hit_rate_before = models.FloatField(null=True)
    hit_rate_after = models.FloatField(null=True)
    lost_share = models.FloatField(null=True)
    lost_share_error = models.FloatField(null=True)
    warm_up_usd = models.FloatField(null=True)
    fault_started_at = models.BigIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "at"]), models.Index(fields=["project", "name"])]


class Finding(models.Model):
    """One fault in one prompt."""

    class Kind(models.TextChoices):
        REGRESSION = "regression"
        DRIFT = "drift"

    class Status(models.TextChoices):
        OPEN = "open"
        ENDED = "ended"
        WITHDRAWN = "withdrawn"

    project = models.ForeignKey(Project, models.CASCADE, related_name="findings", db_index=False)
    key = models.CharField(max_length=16)  # the id that users see
    line = models.BigIntegerField()
    judged_on = models.BigIntegerField()  # the last day that blame carried it through
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status)
    environment = models.CharField(max_length=200)
    service = models.CharField(max_length=200)
    prompt = models.CharField(max_length=200)
    deploy = models.CharField(max_length=200)  # empty for a drift
    release = models.CharField(max_length=200)
    prompt_version = models.CharField(max_length=200)
    cause = models.CharField(max_length=30)
    layer = models.CharField(max_length=10)  # empty where nothing tells
    started_at = models.DateTimeField()
    last_seen_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    fixed_by = models.CharField(max_length=200)
    hit_rate_before = models.FloatField(null=True)
    hit_rate_after = models.FloatField(null=True)
    extra_cost_usd = models.FloatField(null=True)
    extra_cost_per_day_usd = models.FloatField(null=True)
    explanation = models.TextField()
    evidence = models.JSONField(default=dict)
    # A person's mark, which the analysis never writes.
    expected_at = models.DateTimeField(null=True)
    expected_note = models.CharField(max_length=500, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_finding_per_key")]


def _rate() -> "models.DecimalField[Any, Decimal | None]":
    """Dollars per million tokens."""
    return models.DecimalField(
        max_digits=11, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(0)]
    )


class PriceRule(models.Model):
    """A project's own word on what a model costs or how it caches."""

    class Kind(models.TextChoices):
        RATES = "rates"
        DISCOUNT = "discount"
        ALIAS = "alias"
        CACHE = "cache"

    project = models.ForeignKey(Project, models.CASCADE, related_name="price_rules")
    kind = models.CharField(max_length=10, choices=Kind)
    model = models.CharField(max_length=200)
    provider = models.CharField(max_length=200, blank=True)
    since = models.DateField(null=True, blank=True)
    uncached = _rate()
    cache_read = _rate()
    cache_write = _rate()
    cache_write_long = _rate()
    output = _rate()
    discount = models.DecimalField(
        max_digits=5,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(-100), MaxValueValidator(100)],
    )
    alias_model = models.CharField(max_length=200, blank=True)
    alias_provider = models.CharField(max_length=200, blank=True)
    lifetime = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(259_200)]
    )
    minimum = models.PositiveIntegerField(null=True, blank=True, validators=[MaxValueValidator(1_000_000)])


class PriceTable(models.Model):
    """List prices that were fetched in place of the bundled ones."""

    fetched_at = models.DateTimeField()
    checksum = models.BigIntegerField()
    document = models.BinaryField()  # JSON, deflated
