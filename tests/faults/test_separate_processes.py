"""Web, worker and beat on PostgreSQL and Redis. One run meets every fault in turn, since starting them is slow."""

import operator
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.faults.sending import Keys, Sender
from tests.processes import wait_for

READS = ("summary", "series", "findings", "advice", "deploys/good/verdict")
WRITES = (*(f"/api/v1/{to}" for to in ("calls", "tasks", "deploys", "litellm")), "/v1/traces", "/v1/logs")


@pytest.mark.any_database
def test_no_fault_of_a_process_or_a_service_changes_a_figure(postgresql, redis, installation, clean_results):
    installation.env |= {"CACHEWATCH_DATABASE_URL": postgresql.url, "CACHEWATCH_BROKER_URL": redis.url}
    keys = Keys.made_in(installation)
    with ThreadPoolExecutor() as pool:
        commands = installation.web, installation.worker, installation.beat, installation.beat
        web, worker, first_beat, _ = pool.map(operator.call, commands)
    sender = Sender(web, keys)

    def kill_the_worker_in_a_job():
        with psycopg.connect(postgresql.url) as holder:
            holder.execute("LOCK ingest_block IN EXCLUSIVE MODE")
            waiters = "SELECT 1 FROM pg_locks WHERE relation = 'ingest_block'::regclass AND NOT granted"
            sender.send(0.05)
            wait_for(lambda: holder.execute(waiters).fetchone())
            worker.kill()
        installation.worker()

    def kill_the_web_server():
        sender.server.kill()
        sender.server = installation.web()

    def refusal(request):
        with sender.server.request(*request) as answer:
            return answer.status, answer.headers["Retry-After"]

    def restart_postgresql():
        postgresql.crash()
        asked = [(path, {}, keys.ingest) for path in WRITES] + [(f"/api/v1/{path}", None, keys.read) for path in READS]
        asked += [("/metrics", None, keys.read), ("/p/shop/", None, None, {"Cookie": "cachewatch_session=signed-in"})]
        with ThreadPoolExecutor(len(asked)) as pool:
            assert set(pool.map(refusal, asked)) == {(503, "5")}
        postgresql.start()

    sender.send(0.1, midway=kill_the_worker_in_a_job)
    sender.settle()
    sender.send(0.1, midway=redis.flush)
    sender.settle()
    sender.send(0.1, midway=redis.stop)
    sender.send(0.05)
    redis.start()
    sender.settle()
    sender.send(0.2, midway=restart_postgresql)
    sender.settle()
    sender.send(0.15, midway=kill_the_web_server)
    sender.send(0.1, midway=first_beat.kill)
    sender.send_the_rest()
    assert sender.results() == clean_results
