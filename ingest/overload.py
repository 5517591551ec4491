"""When a request is turned away for now, to be sent again."""

import logging
import time

from django.db.models import Sum
from rest_framework import status
from rest_framework.exceptions import APIException

from ingest.limits import MAX_BACKLOG
from ingest.models import Batch, Project

logger = logging.getLogger(__name__)

_RECOUNT_SECONDS = 5
# Millions of one-call batches are slow to add up, so a count stands for this many times as long as it took.
_RECOUNT_FACTOR = 50
_backlogs: dict[int, tuple[int, float]] = {}  # by project: the calls, and when to count again


class Unavailable(APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_detail = "The database cannot be used now. Send the request again."
    wait = 5  # sent as Retry-After


class Backlogged(APIException):
    status_code = status.HTTP_429_TOO_MANY_REQUESTS
    default_detail = f"Over {MAX_BACKLOG:,} of this project's calls are waiting for a worker. Send the request again."
    wait = 30


def unavailable(cause: Exception) -> Unavailable:
    logger.error("The database failed a request: %s", cause)
    return Unavailable()


def check_backlog(project: Project) -> None:
    calls, due = _backlogs.get(project.pk, (0, 0.0))
    if (start := time.monotonic()) >= due:
        # Meanwhile, other threads go by the last count.
        _backlogs[project.pk] = calls, start + _RECOUNT_SECONDS
        calls = project.batches.filter(kind=Batch.Kind.CALLS).aggregate(calls=Sum("size"))["calls"] or 0
        _backlogs[project.pk] = calls, start + max(_RECOUNT_SECONDS, _RECOUNT_FACTOR * (time.monotonic() - start))
    if calls > MAX_BACKLOG:
        raise Backlogged
