from datetime import UTC, datetime, timedelta

import pytest

from dashboard.reports import recipients, schedule

# The calls of the `post` fixture fall in 2025-W50, whose report is due then.
DUE = datetime(2025, 12, 15, 8, tzinfo=UTC)


@pytest.fixture
def tick(db):
    """Asks what is due, this long after the report for 2025-W50 is."""
    return lambda **later: schedule.tick(lambda: DUE + timedelta(**later))


@pytest.fixture
def subscribe(project):
    return lambda *addresses, days=-3: recipients.add(project, addresses, "", DUE + timedelta(days))
