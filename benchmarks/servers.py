"""Cachewatch and MLflow, each on a scratch folder and a database of its own."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from benchmarks import load
from tests.processes import Installation, wait_for

MLFLOW = ["mlflow==3.19.*", "psycopg2-binary"]
PROTOBUF = {"Content-Type": "application/x-protobuf"}


@contextmanager
def scratch(postgres):
    """A folder, and the address of an empty database if there is a PostgreSQL server to make it on."""
    with tempfile.TemporaryDirectory(prefix="cachewatch-benchmark-") as folder:
        if not postgres:
            yield Path(folder), ""
            return
        name = f"benchmark_{uuid.uuid4().hex}"
        with psycopg.connect(postgres, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
            try:
                yield Path(folder), urlsplit(postgres)._replace(path=f"/{name}").geturl()
            finally:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _ask(database, sql):
    with psycopg.connect(database) if isinstance(database, str) else closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchone()[0]


def _disk(database):
    if isinstance(database, str):
        return _ask(database, "SELECT pg_database_size(current_database())")
    return _ask(database, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")


def _memory_mb(pid, field):
    """On Linux. VmHWM is the peak, and VmRSS the present. A process that has ended has neither."""
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def _group(leader):
    """The processor time of each process in a group, in ticks, by its id."""
    ticks = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            if int(fields[2]) == leader:
                ticks[path.parent.name] = int(fields[11]) + int(fields[12])
    return ticks


@contextmanager
def installed(options):
    with scratch(options.postgres) as (folder, database):
        yield Cachewatch(folder, database, options.redis)


@contextmanager
def running(options):
    with installed(options) as server, server:
        yield server


class Cachewatch:
    """Runs as `serve`, or with a broker as web, worker and beat."""

    name = "Cachewatch"

    def __init__(self, folder, database_url, broker_url):
        self.folder, self._is_apart = folder, bool(broker_url)
        self.installation = Installation(folder, CACHEWATCH_DATABASE_URL=database_url, CACHEWATCH_BROKER_URL=broker_url)
        self._database = database_url or self.installation.data_dir / "cachewatch.sqlite3"

    def __enter__(self):
        self.writer = {"Authorization": f"Bearer {self.installation.key('ingest')}"}
        self.reader = {"Authorization": f"Bearer {self.installation.key('read')}"}
        self.otlp = self.writer | PROTOBUF
        began, installation = time.monotonic(), self.installation
        if self._is_apart:
            self._processes = [installation.web("--processes", "2"), installation.worker(), installation.beat()]
        else:
            self._processes = [installation.serve()]
        self.start_seconds, self.url = time.monotonic() - began, self._processes[0].url
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.stop()

    def memory_mb(self, field="VmHWM"):
        """Of the largest process."""
        return max(_memory_mb(pid, field) for each in self._processes for pid in _group(each.process.pid))

    def summary(self, query=""):
        return json.loads(load.request(load.connect(self.url), "GET", f"/api/v1/summary?{query}", None, self.reader))

    def stored(self):
        """Once the figures have caught up."""
        while self.summary("range=1h")["pending"]:
            time.sleep(0.5)
        return self.summary()["totals"]["calls"]

    def disk(self):
        return _disk(self._database)

    def run(self, *arguments):
        """Return the seconds taken and the peak memory in MB."""
        began, installation = time.monotonic(), self.installation
        child = subprocess.Popen(
            [*installation.command, *map(str, arguments)], env=installation.env, stdout=subprocess.DEVNULL
        )
        # The kernel's own figure for a child starts from its parent's peak.
        peak = 0
        while child.poll() is None:
            peak = max(peak, _memory_mb(child.pid, "VmHWM"))
            time.sleep(0.05)
        assert child.returncode == 0
        return time.monotonic() - began, peak


class Mlflow:
    name = "MLflow"
    otlp = PROTOBUF | {"x-mlflow-experiment-id": "0"}

    def __init__(self, folder, database_url, environment):
        self._folder, self._environment = folder, environment
        self._database = database_url or folder / "mlflow.db"
        if not (environment / "bin/mlflow").exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            subprocess.run([environment / "bin/pip", "install", "--quiet", *MLFLOW], check=True)

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        store = (
            re.sub("^postgres(ql)?:", "postgresql+psycopg2:", self._database)
            if isinstance(self._database, str)
            else f"sqlite:///{self._database}"
        )
        quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "DO_NOT_TRACK": "1"}
        with (self._folder / "mlflow.log").open("w") as log:
            self._process = subprocess.Popen(
                ["mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--backend-store-uri", store],
                env=quiet | {"PATH": f"{self._environment}/bin:/usr/bin:/bin"},
                cwd=self._folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(self._answers)
        wait_for(self._is_idle)
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _answers(self):
        with suppress(OSError):
            return load.request(load.connect(self.url), "GET", "/health")

    def _is_idle(self):
        """Its workers go on starting after the first one answers, which should not count against it."""
        before = sum(_group(self._process.pid).values())
        time.sleep(2)
        return sum(_group(self._process.pid).values()) - before < 40

    def stored(self):
        return _ask(self._database, "SELECT count(*) FROM spans")

    def disk(self):
        return _disk(self._database)

    def cost_series(self):
        now = int(time.time() * 1000)
        query = {
            "experiment_ids": ["0"],
            "view_type": "SPANS",
            "metric_name": "total_cost",
            "aggregations": [{"aggregation_type": "SUM"}],
            "time_interval_seconds": 86_400,
            "start_time_ms": now - 30 * 86_400_000,
            "end_time_ms": now,
        }
        headers = {"Content-Type": "application/json"}
        return load.request(
            load.connect(self.url), "POST", "/api/3.0/mlflow/traces/metrics", json.dumps(query), headers
        )
