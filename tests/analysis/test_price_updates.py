import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import version

import pytest
from django.utils import timezone

from analysis import pipeline, price_updates, tasks
from analysis.core import catalog
from dashboard.queries import Query, is_pending
from tests.feeding import call, feed, new_project

MODEL = {"id": "house-1", "match": {"equals": "house-1"}, "prices": {"input_mtok": 4, "output_mtok": 8}}
TABLE = [{"id": "house", "name": "House", "api_pattern": "none", "models": [MODEL]}]


@pytest.fixture
def publish(tmp_path, settings):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings.PRICES_URL = f"http://127.0.0.1:{server.server_port}/prices"
    yield (tmp_path / "prices").write_text
    server.shutdown()
    server.server_close()
    catalog.use(None)


def test_the_bundled_tables_date_is_that_of_the_installed_release():
    assert version("genai-prices") == catalog.BUNDLED_VERSION


def test_an_update_reprices_only_projects_that_use_a_changed_model(project, publish):
    other = new_project()
    feed(project, [call(provider="house", model="house-1", uncached=1_000_000)])
    feed(other, [call(provider="house", model="house-2", uncached=5)])
    publish(json.dumps(TABLE))
    tasks.update_prices()
    assert (is_pending(project), is_pending(other)) == (True, False)
    pipeline.catch_up(project)
    assert (Query(project).totals()["cost_usd"], price_updates.table_date()) == (4, timezone.now().date())


@pytest.mark.parametrize("document", ["<html>", "[]", '[{"id": 3}]', '{"units": {"a": 1}, "providers": [1]}'])
def test_a_bad_table_changes_nothing(project, publish, document, caplog):
    publish(document)
    tasks.update_prices()
    assert price_updates.table_date() == catalog.BUNDLED_ON
    assert "not updated" in caplog.text


def test_nothing_is_fetched_by_default(db, monkeypatch):
    monkeypatch.delattr(price_updates, "urlopen")
    tasks.update_prices()
    assert price_updates.table_date() == catalog.BUNDLED_ON
