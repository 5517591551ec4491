import threading
from concurrent.futures import ThreadPoolExecutor

from ingest import courtesy
from tests.processes import PATIENCE_SECONDS


def test_a_job_waits_for_a_page_and_then_has_a_turn_of_its_own(monkeypatch):
    monkeypatch.setattr(courtesy, "LONGEST_WAIT", PATIENCE_SECONDS)
    monkeypatch.setattr(courtesy, "SHORTEST_TURN", PATIENCE_SECONDS)
    is_waiting = threading.Event()
    with ThreadPoolExecutor(1) as job:
        with courtesy.going_first():
            (page,) = courtesy._pages
            page.wait = lambda seconds, wait=page.wait: is_waiting.set() or wait(seconds)
            step = job.submit(courtesy.give_way)
            assert is_waiting.wait(PATIENCE_SECONDS) and not step.done()
        step.result()
        with courtesy.going_first():
            job.submit(courtesy.give_way).result(PATIENCE_SECONDS / 2)


def test_a_page_that_waits_for_a_job_does_not_hold_it_up_for_ever():
    with ThreadPoolExecutor(1) as job, courtesy.going_first():
        job.submit(courtesy.give_way).result(PATIENCE_SECONDS)
    assert not courtesy._pages
