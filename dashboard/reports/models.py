from django.conf import settings
from django.db import models

from dashboard.deliveries import Deliverable
from dashboard.reports import periods
from ingest.models import Project


class Recipient(models.Model):
    """A row outlives its subscription, so that an owner who left the list is not put back on it."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        UNSUBSCRIBED = "unsubscribed"
        BOUNCED = "bounced"
        REMOVED = "removed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="recipients")
    address = models.EmailField()
    status = models.CharField(max_length=12, choices=Status, default=Status.ACTIVE)
    since = models.DateTimeField()
    # Set for an owner who was listed for being one.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "address"], name="one_recipient_per_address")]


class Report(models.Model):
    """A week's report. It is written once, for its first delivery."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reports")
    week = models.CharField(max_length=8)
    created_at = models.DateTimeField()
    subject = models.TextField(default="")
    text = models.TextField(default="")
    html = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "week"], name="one_report_per_week")]

    @property
    def period(self) -> periods.Period:
        return periods.parse(self.week, "week", self.project.zone)


class Delivery(Deliverable):
    report = models.ForeignKey(Report, models.CASCADE, related_name="deliveries")
    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="deliveries")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "recipient"], name="one_copy_per_recipient")]
