"""The arithmetic that turns a source's counts into five disjoint buckets. None is a counter that was not sent."""

from ingest.records import Counters

# uncached, cache_read, cache_write, cache_write_long, output, and which counters were given
Buckets = tuple[int, int, int, int, int, Counters]

_NONE, _READS, _READS_AND_WRITES = Counters


def exclusive(uncached: int, read: int | None, write: int | None, long: int, output: int) -> Buckets:
    """For a source whose input count leaves the cache out. `write` includes `long`."""
    if write is None:
        return uncached, read or 0, 0, 0, output, _NONE if read is None else _READS
    long = long if long < write else write
    return uncached, read or 0, write - long, long, output, _READS_AND_WRITES


def inclusive(whole: int, read: int | None, write: int | None, long: int, output: int, total: int | None) -> Buckets:
    """For a source whose input count should include the cache. Some break that rule, which their sums betray."""
    cached = (read or 0) + (write or 0)
    if total == whole + cached + output or (read or 0) > whole:
        uncached = whole
    elif cached <= whole:
        uncached = whole - cached
    elif read == write:
        # OpenRouter reports a read of Gemini's explicit cache as a write too.
        cached, write = cached // 2, 0
        uncached = whole - cached
    else:
        uncached = whole
    if total and total > uncached + cached + output:
        output = total - uncached - cached  # reasoning that the output count left out
    return exclusive(uncached, read, write, long, output)
