"""The Celery app. cachewatch.jobs runs its worker and its beat."""

import os

from celery import Celery, Task, signals
from django.conf import settings
from django.db import close_old_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cachewatch.settings")

app = Celery(
    "cachewatch",
    broker=settings.BROKER_URL,
    include=["analysis.tasks", "dashboard.alerts.tasks", "dashboard.reports.tasks", "dashboard.team.tasks"],
)
app.conf.update(
    beat_schedule={"sweep": {"task": "analysis.tasks.sweep", "schedule": 1.0, "options": {"expires": 5}}},
    beat_scheduler="cachewatch.scheduler:Scheduler",
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    # Instances that share a Redis must not take each other's jobs.
    task_default_queue=f"cachewatch:{settings.DATABASES['default']['NAME']}",
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    # Polars hangs in a forked child.
    worker_pool="threads",
    # Otherwise Celery reconnects to the database around every task.
    CELERY_DB_REUSE_MAX=1000,
)
app.conf.beat_schedule["retire"] = {"task": "analysis.tasks.retire", "schedule": 600, "options": {"expires": 600}}
app.conf.beat_schedule["reports"] = {"task": "dashboard.reports.tasks.tick", "schedule": 5, "options": {"expires": 30}}
app.conf.beat_schedule["alerts"] = {"task": "dashboard.alerts.tasks.tick", "schedule": 5, "options": {"expires": 30}}
if settings.PRICES_URL:
    app.conf.beat_schedule["prices"] = {
        "task": "analysis.tasks.update_prices",
        "schedule": 300,
        "options": {"expires": 300},
    }
if settings.BROKER_URL.startswith("memory:"):
    # This transport is polled, and with a prefetch limit it waits seconds between tasks.
    app.conf.update(broker_transport_options={"polling_interval": 0.2}, worker_prefetch_multiplier=0)
else:
    # A Redis that vanishes without closing its connections must not hold a process for ever.
    _limits = {"socket_connect_timeout": 5, "socket_timeout": 10, "socket_keepalive": True}
    app.conf.update(broker_transport_options=_limits, worker_prefetch_multiplier=16)
# Shared tasks look the app up per thread, and fall back on the default.
app.set_default()


@signals.task_prerun.connect
def _drop_broken_connections(**_: object) -> None:
    close_old_connections()


@signals.task_success.connect
def _note_sweep(sender: Task, **_: object) -> None:
    if sender.name == app.conf.beat_schedule["sweep"]["task"]:
        from cachewatch.monitoring import watch

        watch.note_sweep()
