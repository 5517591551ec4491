"""Counts calls in the transaction that stores them, so every process reports the same total."""

import os
import threading

from django.db.models import Sum

from cachewatch.monitoring.models import Intake
from ingest import database
from ingest.models import Batch, Project

# A row is locked until its transaction commits, so senders that shared one would queue.
_SLOTS = 1024
_TABLE = Intake._meta.db_table
_ADD = (
    f"INSERT INTO {_TABLE} (project_id, slot, calls) VALUES (%s, %s, %s) "
    f"ON CONFLICT (project_id, slot) DO UPDATE SET calls = {_TABLE}.calls + excluded.calls"
)


def count(instance: Batch, created: bool, raw: bool, **_: object) -> None:
    if created and not raw and instance.kind == Batch.Kind.CALLS:
        slot = hash((os.getpid(), threading.get_ident())) % _SLOTS
        database.execute(_ADD, [instance.project_id, slot, instance.size])


def total(project: Project) -> int:
    return int(Intake.objects.filter(project=project).aggregate(calls=Sum("calls"))["calls"] or 0)
