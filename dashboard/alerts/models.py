import secrets
import uuid
from collections.abc import Sequence
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from dashboard.deliveries import Deliverable, Status
from ingest.models import Project


def new_secret() -> str:
    return secrets.token_hex(32)


class Event(models.TextChoices):
    OPENED = "finding.opened", "Finding opened"
    ENDED = "finding.ended", "Finding ended"
    WITHDRAWN = "finding.withdrawn", "Finding withdrawn"
    BUDGET = "budget.reached", "Budget reached"
    SILENT = "silence.began", "Gone silent"
    RESUMED = "silence.ended", "Calls are back"
    TEST = "test", "Test"


class Destination(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email", "Email"
        CHAT = "chat", "Slack and others"
        WEBHOOK = "webhook", "Webhook"

    project = models.ForeignKey(Project, models.CASCADE, related_name="destinations")
    name = models.CharField(max_length=80)
    kind = models.CharField(max_length=10, choices=Kind)
    address = models.TextField()  # a URL is a secret: show `masked`
    secret = models.CharField(max_length=64, default=new_secret)  # signs a webhook
    filters = models.JSONField(default=dict, blank=True)
    findings = models.BooleanField(default=True)
    minimum_per_day_usd = models.DecimalField(max_digits=12, decimal_places=2, null=True, blank=True)
    weekly_budget_usd = models.DecimalField(max_digits=12, decimal_places=2, null=True, blank=True)
    silent_minutes = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def masked(self) -> str:
        """A token can stand anywhere in a URL, even as its host or a subdomain."""
        if self.kind == self.Kind.EMAIL:
            return self.address
        scheme = self.address.partition(":")[0].lower()
        if scheme not in ("http", "https"):
            return f"{scheme}://…"
        names = (urlsplit(self.address).hostname or "").split(".")
        if len(names) < 2 or names[-1].isdigit():
            return f"{scheme}://…"
        return f"{scheme}://{'…' * (len(names) > 2)}{'.'.join(names[-2:])}/…"

    def told(self, event: Event, unless: Sequence[Event]) -> "models.QuerySet[Alert]":
        """The alerts of this event that arrived or may have, and that none of the other events has followed."""
        followed = self.alerts.filter(event__in=unless).values("subject")
        return self.alerts.filter(event=event, status__in=[Status.SENT, Status.UNCONFIRMED]).exclude(
            subject__in=followed
        )


class Alert(Deliverable):
    """One event for one destination. It names a finding by its id, so nothing the analysis does can remove it."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="alerts", db_index=False)
    event = models.CharField(max_length=20, choices=Event)
    subject = models.CharField(max_length=40)  # a finding's id, a week's Monday, or when a silence began
    delivery_id = models.UUIDField(default=uuid.uuid4)
    message = models.JSONField()
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["destination", "event", "subject"], name="one_alert_per_event")]


class Watch(models.Model):
    """What one check of a project leaves for the next."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    noticed = models.JSONField(default=dict)  # news that is being held, and since when
    listening_since = models.DateTimeField()
    listened_at = models.DateTimeField(null=True)
    last_call_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(null=True)  # when `last_call_at` last moved on
