from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

import pytest
from django.db import connection

from ingest.parse import Parser
from ingest.projects import get_or_create_project
from ingest.records import Deploy, TaskEnd
from ingest.store import store


def calls(*ids):
    parser = Parser(UTC, "api")
    return [parser.from_values({"id": name, "model": "m", "tokens": {"output": 1}})[0] for name in ids]


def test_a_repeated_id_is_a_duplicate_within_a_batch_and_across_batches(project):
    assert store(project, calls("a", "a", "b")) == (2, 1)
    assert store(project, calls("b", "c", None, None)) == (3, 1)


def test_projects_do_not_share_ids(project):
    store(project, calls("a"))
    assert store(get_or_create_project("other"), calls("a")) == (1, 0)


def test_repeated_task_ends_and_deploys_are_duplicates(project):
    records = [TaskEnd(at=5, task="t", outcome="failed"), Deploy(at=5, release="r")]
    assert store(project, records) == (2, 0)
    assert store(project, records) == (0, 2)


def test_a_deploy_without_a_time_is_a_retry_unless_it_rolls_back(project):
    receipts = [store(project, [Deploy(at=at, release=name, timed=False)]) for at, name in enumerate("aaba")]
    assert [receipt.accepted for receipt in receipts] == [1, 0, 1, 1]


@pytest.mark.django_db(transaction=True)
def test_racing_senders_accept_each_id_once(project):
    def send(step):
        try:
            return store(project, calls(*range(500))[::step]).accepted
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(send, [1, -1, 1, -1])) == 500
