from django.db import models

from ingest.models import Project


class Finding(models.Model):
    """One fault in one prompt."""

    class Kind(models.TextChoices):
        REGRESSION = "regression"
        DRIFT = "drift"

    class Status(models.TextChoices):
        OPEN = "open"
        ENDED = "ended"
        WITHDRAWN = "withdrawn"

    id = models.CharField(primary_key=True, max_length=16)
    project = models.ForeignKey(Project, models.CASCADE, related_name="findings")
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status)
    environment = models.CharField(max_length=200)
    service = models.CharField(max_length=200)
    prompt = models.CharField(max_length=200)
    deploy = models.CharField(max_length=200)  # empty for a drift
    release = models.CharField(max_length=200)
    prompt_version = models.CharField(max_length=200)
    cause = models.CharField(max_length=30)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    fixed_by = models.CharField(max_length=200)
    hit_rate_before = models.FloatField(null=True)
    hit_rate_after = models.FloatField(null=True)
    extra_cost_usd = models.FloatField(null=True)
    extra_cost_per_day_usd = models.FloatField(null=True)
    explanation = models.TextField()
