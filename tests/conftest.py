import os
import shutil
import uuid
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from ingest.models import Project
from tests.mailbox import smtp  # noqa: F401
from tests.processes import Installation

_DATABASE_FIXTURES = {"db", "transactional_db", "django_db_setup", "live_server", "installation"}


@pytest.fixture
def project(db):
    yield Project.objects.create(name="shop", slug="shop")
    # Django's flush passes over the ledger, which it does not manage.
    if not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM ingest_seenid")


@pytest.fixture
def installation(tmp_path, _empty_database_url):
    """The `cachewatch` command, on the kind of database and the broker under test."""
    installation = Installation(
        tmp_path,
        CACHEWATCH_DATABASE_URL=_empty_database_url,
        CACHEWATCH_BROKER_URL=os.environ.get("CACHEWATCH_BROKER_URL", ""),
    )
    yield installation
    installation.close()


@pytest.fixture
def server(installation):
    """A running `cachewatch serve`."""
    return installation.serve()


@pytest.fixture
def browser():
    """For one test only: while Playwright runs, Django refuses database queries in this thread."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def _empty_database_url():
    if not (url := os.environ.get("CACHEWATCH_DATABASE_URL")):
        yield ""
        return
    name = f"cachewatch_test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield urlsplit(url)._replace(path=f"/{name}").geturl()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if not (item.get_closest_marker("django_db") or _DATABASE_FIXTURES & set(item.fixturenames)):
            item.add_marker("any_database")
    if not os.environ.get("CACHEWATCH_DATABASE_URL"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("postgresql")])
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]


def _fail_a_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def pytest_terminal_summary(terminalreporter):
    for service, variable in (("PostgreSQL", "CACHEWATCH_DATABASE_URL"), ("Redis", "CACHEWATCH_BROKER_URL")):
        if not os.environ.get(variable):
            terminalreporter.write_line(f"Not run on {service}: set {variable} for that.")
