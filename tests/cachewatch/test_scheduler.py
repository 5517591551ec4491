import uuid

from celery import Celery
from django.conf import settings

from cachewatch import scheduler


def test_ticks_stop_piling_up_while_no_worker_runs(monkeypatch):
    monkeypatch.setattr(scheduler, "LONGEST_QUEUE", 5)
    with Celery(broker=settings.BROKER_URL, set_as_current=False, fixups=[]) as app:
        app.conf.task_default_queue = queue = uuid.uuid4().hex
        beat = scheduler.Scheduler(app)
        entry = beat.add(name="tick", task="tick", schedule=1)
        for _ in range(2):
            for _ in range(20):
                beat.apply_entry(entry, beat.producer)
            assert beat.connection.default_channel.queue_purge(queue) == 5
