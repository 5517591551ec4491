from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from ingest.records import DAY, to_micros


class _Living(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(deleted_at=None)


class Project(models.Model):
    name = models.CharField(max_length=200, unique=True)
    slug = models.SlugField(max_length=220, unique=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    created_at = models.DateTimeField(auto_now_add=True)
    retention_days = models.PositiveIntegerField(null=True)  # for raw calls; null keeps them all
    retired_until = models.BigIntegerField(default=0)  # raw calls before this are gone
    deleted_at = models.DateTimeField(null=True)  # set while a job removes its data

    objects = _Living()
    with_deleted = models.Manager["Project"]()

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def horizon(self) -> int:
        """Calls that started before this are refused."""
        kept_since = 0 if self.retention_days is None else to_micros(timezone.now()) - self.retention_days * DAY
        return max(kept_since, self.retired_until)


class Key(models.Model):
    class Scope(models.TextChoices):
        INGEST = "ingest"
        READ = "read"

    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    scope = models.CharField(max_length=10, choices=Scope)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)  # the key's first characters, to tell keys apart
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)


class Batch(models.Model):
    """Acknowledged records that wait to be filed."""

    class Kind(models.TextChoices):
        CALLS = "calls"
        TASK_ENDS = "task_ends"
        DEPLOYS = "deploys"

    project = models.ForeignKey(Project, models.CASCADE, related_name="batches")
    kind = models.CharField(max_length=10, choices=Kind)
    size = models.IntegerField()
    received_at = models.DateTimeField(auto_now_add=True)
    lines = models.BinaryField()  # JSON Lines, deflated


class Block(models.Model):
    """The raw calls that started in one span of time."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="blocks")
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    size = models.IntegerField()
    calls = models.BinaryField()  # Parquet

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "start"], name="one_block_per_start")]


class Step(models.TextChoices):
    DIGEST = "digest"
    TASKS = "tasks"
    BLAME = "blame"


class Chore(models.Model):
    """A span of time that a step of the analysis has yet to go over."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="chores")
    step = models.CharField(max_length=10, choices=Step)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


class Deploy(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="deploys")
    at = models.BigIntegerField()
    key = models.BigIntegerField()  # a hash of the time, place and name, which makes a retry harmless
    environment = models.CharField(max_length=200)
    service = models.CharField(max_length=200)
    release = models.CharField(max_length=200)
    prompt = models.CharField(max_length=200)
    prompt_version = models.CharField(max_length=200)
    url = models.TextField()
    description = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_deploy_per_key")]
        indexes = [models.Index(fields=["project", "at"])]


class TaskEnd(models.Model):
    pk = models.CompositePrimaryKey("project_id", "task", "at", "outcome")
    project = models.ForeignKey(Project, models.CASCADE, related_name="task_ends", db_index=False)
    task = models.CharField(max_length=200)
    at = models.BigIntegerField()
    outcome = models.CharField(max_length=10)


class SeenId(models.Model):
    """The id ledger: when the call that stands for an id started, so that a retry finds it in any block."""

    key = models.BigIntegerField(primary_key=True)  # a hash of the project and the id
    at = models.BigIntegerField()

    class Meta:
        # Its migration lays it out for each database.
        managed = False


class Refusal(models.Model):
    """How many records one source had refused for one reason."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="refusals", db_index=False)
    source = models.CharField(max_length=40)
    field = models.CharField(max_length=200)
    reason = models.CharField(max_length=200)
    count = models.BigIntegerField()
    first = models.BigIntegerField()
    last = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source", "field", "reason"], name="one_refusal")]


class Purge(models.Model):
    """A request to remove one source's calls over a span of time. It stays as the record of what was done."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="purges")
    source = models.CharField(max_length=40)
    # Null means any; empty means the calls that name none.
    service = models.CharField(max_length=200, null=True)  # noqa: DJ001
    environment = models.CharField(max_length=200, null=True)  # noqa: DJ001
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    last_batch = models.BigIntegerField()  # later batches arrived after it was asked for
    asked_by = models.CharField(max_length=150)
    asked_at = models.DateTimeField(auto_now_add=True)
    removed = models.BigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)
