from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client

from analysis.pipeline import catch_up
from ingest.keys import create_key

MONDAY = datetime(2025, 12, 8, 9, tzinfo=UTC)
PASSWORD = "a long enough phrase"


@pytest.fixture
def signed_in(client, django_user_model):
    """The client, signed in as the owner of the instance, and so of every project."""
    client.force_login(django_user_model.objects.create_user("owner", "owner@example.com", is_superuser=True))
    return client


@pytest.fixture
def join(project, django_user_model):
    """Gives a new client, signed in to a new account with this role. The account is its `user`."""

    def join(role, name=None, project=project):
        client, name = Client(), name or str(role)
        client.user = django_user_model.objects.create_user(name, f"{name}@example.com", PASSWORD)
        project.memberships.create(user=client.user, role=role)
        client.force_login(client.user)
        return client

    return join


@pytest.fixture
def post(client, project):
    """Posts records and analyses them. By default each is a 90% hit, a second after the one before."""
    headers = {"Authorization": f"Bearer {create_key(project, 'ingest')}"}

    def post(*records, to="calls"):
        usual = {"model": "claude-sonnet-4-6", "tokens": {"uncached": 1000, "cache_read": 9000}}
        timed = [
            {"timestamp": (MONDAY + timedelta(seconds=index)).isoformat()}
            | (usual if "usage" not in record else {"model": "gpt-4.1"})
            | record
            for index, record in enumerate(records)
        ]
        response = client.post(f"/api/v1/{to}", timed, content_type="application/json", headers=headers)
        assert response.status_code == 200, response.content
        catch_up(project)

    return post


@pytest.fixture
def finding(project):
    return project.findings.create(
        key="f1",
        line=1,
        judged_on=0,
        kind="regression",
        status="open",
        prompt="chat",
        deploy="9f2c1ab",
        release="9f2c1ab",
        cause="prefix_changes",
        started_at=MONDAY,
        last_seen_at=MONDAY,
        hit_rate_before=0.91,
        hit_rate_after=0.12,
        extra_cost_usd=412.2,
        extra_cost_per_day_usd=190.4,
    )
