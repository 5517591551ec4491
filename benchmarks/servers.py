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


def memory_mb(pid, field="VmHWM"):
    """On Linux. VmHWM is the peak, and VmRSS the present."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Cachewatch:
    name = "Cachewatch"

    def __init__(self, folder, database_url):
        self.installation = Installation(folder, CACHEWATCH_DATABASE_URL=database_url)
        self._database = database_url or self.installation.data_dir / "cachewatch.sqlite3"
        self.writer = {"Authorization": f"Bearer {self.installation.key('ingest')}"}
        self.reader = {"Authorization": f"Bearer {self.installation.key('read')}"}
        self.otlp = self.writer | PROTOBUF

    def __enter__(self):
        began = time.monotonic()
        self.server = self.installation.serve()
        self.start_seconds = time.monotonic() - began
        self.url, self.pid = self.server.url, self.server.process.pid
        return self

    def __exit__(self, *_):
        self.server.stop()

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
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return time.monotonic() - began, usage.ru_maxrss / 1024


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

        def ticks():
            total = 0
            for path in Path("/proc").glob("[0-9]*/stat"):
                with suppress(OSError):
                    fields = path.read_text().rpartition(")")[2].split()
                    total += (int(fields[11]) + int(fields[12])) * (int(fields[3]) == self._process.pid)
            return total

        before = ticks()
        time.sleep(2)
        return ticks() - before < 40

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
