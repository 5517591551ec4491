from django.db import models

from ingest.models import Project


class Pulse(models.Model):
    """The instance's one row of signs of life."""

    swept_at = models.DateTimeField()
    looked_at = models.DateTimeField()  # when the pending work was last compared with its marks
    advanced_at = models.DateTimeField(null=True)  # when that last showed some of it done


class Mark(models.Model):
    """How one stage's pending work stood when it last moved."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    stage = models.CharField(max_length=10)
    newest = models.BigIntegerField()  # the id of the last piece of work then; later arrivals are not progress
    state = models.CharField(max_length=200)
    moved_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "stage"], name="one_mark_per_stage")]


class Intake(models.Model):
    """A share of the count of calls that a project has been sent."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    slot = models.IntegerField()
    calls = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "slot"], name="one_intake_per_slot")]
