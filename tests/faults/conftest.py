import shutil
from contextlib import closing

import pytest

from tests.faults import sending, services
from tests.processes import Installation


class Prepared:
    """A data folder with its tables and keys, which is quicker to copy than to make."""

    def __init__(self, folder):
        self._source = Installation(folder)
        self._keys = sending.Keys.made_in(self._source)

    def copy_to(self, installation):
        shutil.copytree(self._source.data_dir, installation.data_dir, dirs_exist_ok=True)
        return self._keys

    def sender(self, installation):
        keys = self.copy_to(installation)
        return sending.Sender(installation.serve(), keys)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    return Prepared(tmp_path_factory.mktemp("prepared"))


@pytest.fixture(scope="session")
def clean_results(tmp_path_factory, prepared):
    """What the records give where nothing goes wrong."""
    with closing(Installation(tmp_path_factory.mktemp("clean"))) as installation:
        sender = prepared.sender(installation)
        sender.send_the_rest()
        results = sender.results()
    assert results["summary"]["totals"]["calls"] == sum(len(batch) for to, batch in sending.batches() if to == "calls")
    assert [finding["deploy"] for finding in results["findings"]] == ["guilty"]
    return results


@pytest.fixture
def redis(tmp_path):
    with services.Redis(tmp_path) as redis:
        yield redis


@pytest.fixture
def postgresql():
    with services.PostgreSql() as postgresql:
        yield postgresql


@pytest.fixture
def on_sqlite(tmp_path):
    with closing(Installation(tmp_path)) as installation:
        yield installation


@pytest.fixture
def disk(on_sqlite):
    with services.Disk(on_sqlite.data_dir) as disk:
        yield disk
