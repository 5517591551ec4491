import pytest
from django.db import connection

from ingest.models import Project


@pytest.fixture
def project(db):
    yield Project.objects.create(name="shop", slug="shop")
    # Django's flush passes over the ledger, which it does not manage.
    if not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM ingest_seenid")
