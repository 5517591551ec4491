"""What every reader ends in. Text that was not sent is empty; times are microseconds since the epoch."""

from datetime import UTC, datetime, timedelta
from enum import IntEnum

import msgspec

LABELS = ("environment", "service", "provider", "model", "prompt", "prompt_version", "release", "route", "tool")
BUCKETS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output")

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


class Counters(IntEnum):
    """Which cache counters the source gave."""

    NONE = 0
    READS = 1
    READS_AND_WRITES = 2


class Call(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One request to a model. These field names are the columns of the stored blocks."""

    at: int
    model: str
    uncached: int
    cache_read: int
    cache_write: int
    cache_write_long: int
    output: int
    counters: Counters
    source: str  # the route it came by, such as "api" or "file"
    id: str = ""
    kind: str = "normal"
    timed: bool = True  # False: the source gave no start time, and `at` stands in for it
    environment: str = ""
    service: str = ""
    provider: str = ""
    prompt: str = ""
    prompt_version: str = ""
    release: str = ""
    route: str = ""
    tool: str = ""
    tenant: str = ""
    cache_scope: str = ""
    service_tier: str = ""  # "batch", "flex", "priority", "fast" or "ultrafast"; empty for the standard tier
    region: str = ""
    cache_ttl: int | None = None  # seconds
    conversation: str = ""
    task: str = ""
    task_outcome: str = ""
    ttft_ms: float | None = None
    duration_ms: float | None = None
    billed_usd: float | None = None
    miss_reason: str = ""
    tools_hash: str = ""
    system_hash: str = ""
    settings_hash: str = ""
    message_hashes: str = ""  # the cumulative hashes, oldest first, joined by spaces


class TaskEnd(msgspec.Struct, frozen=True, kw_only=True):
    at: int
    task: str
    outcome: str


class Deploy(msgspec.Struct, frozen=True, kw_only=True):
    """A release, or an edit of one prompt."""

    at: int
    release: str = ""
    prompt: str = ""
    prompt_version: str = ""
    environment: str = ""
    service: str = ""
    url: str = ""
    description: str = ""
    timed: bool = True


Record = Call | TaskEnd | Deploy
