"""Traffic for tests of deploys."""

from tests.feeding import call, moment


def run(release, start, calls=120, *, broken=False, every=20, **labels):
    """Calls that read a warm prefix, or that write it every time."""
    labels = {"environment": "production", "release": release, "output": 50, "uncached": 100} | labels
    return [call(start + every * n, **{"write" if broken or n == 0 else "read": 9000}, **labels) for n in range(calls)]


def record(release, seconds, **fields):
    return {"type": "deploy", "release": release, "timestamp": moment(seconds).isoformat(), **fields}
