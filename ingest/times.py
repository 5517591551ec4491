from datetime import UTC, datetime, tzinfo

from ingest.errors import Invalid
from ingest.records import DAY, SECOND, to_micros

EARLIEST = to_micros(datetime(2020, 1, 1, tzinfo=UTC))
# As seconds this is the year 5138, and as milliseconds 1973, so no time in range is ambiguous.
_FIRST_MILLISECOND = 1e11


def read_time(value: str | float, zone: tzinfo, now: int) -> int:
    """Microseconds since the epoch, from RFC 3339 or from epoch seconds or milliseconds."""
    try:
        if isinstance(value, str) and (":" in value or "-" in value):
            moment = datetime.fromisoformat(value.strip().upper())
            at = round((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() * SECOND)
        else:
            number = float(value)
            at = round(number * (SECOND if number < _FIRST_MILLISECOND else 1000))
    except (ValueError, OverflowError):
        raise Invalid(
            "timestamp", "must be RFC 3339, such as 2026-12-07T09:30:00Z, or epoch seconds or milliseconds"
        ) from None
    if at < EARLIEST:
        raise Invalid("timestamp", "is before 2020")
    if at > now + DAY:
        raise Invalid("timestamp", "is over a day ahead (a number is read as epoch seconds or milliseconds)")
    return at
