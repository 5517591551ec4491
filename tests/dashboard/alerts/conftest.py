from datetime import timedelta
from ipaddress import ip_network

import pytest

from dashboard.alerts import sending, watching
from tests.feeding import START
from tests.receiver import Receiver


@pytest.fixture
def receiver(settings):
    settings.PRIVATE_DESTINATIONS = [ip_network("127.0.0.1")]
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def add(project, receiver):
    """Adds a destination: a webhook to the receiver, unless told otherwise."""

    def add(**fields):
        usual = {"name": "On call", "kind": "webhook", "address": f"{receiver.url}/s3cret", "created_at": START}
        return project.destinations.create(**usual | fields)

    return add


@pytest.fixture
def clock(project, receiver):
    return Clock(project, receiver)


class Clock:
    def __init__(self, project, receiver):
        self.project, self.receiver, self.now = project, receiver, START

    def run(self, seconds=10, *, step=5):
        """Tick for this long, and return the events that reached the receiver meanwhile."""
        before = len(self.receiver.requests)
        for _ in range(seconds // step):
            self.now += timedelta(seconds=step)
            watching.check(self.project, self.now)
            for pk in sending.due(self.project, self.now):
                sending.deliver(pk, self.now)
        return [request.json.get("event") for request in self.receiver.requests[before:]]


@pytest.fixture
def fault(finding):
    """A finding that is costing money at the clock's start. Call it to change it."""

    def change(**fields):
        type(finding).objects.filter(pk=finding.pk).update(**fields)

    change(started_at=START - timedelta(hours=1), last_seen_at=START, environment="production")
    return change
