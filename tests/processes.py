"""Cachewatch as users run it: real processes, on a data folder and a database of their own."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psycopg

PATIENCE_SECONDS = 90
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Installation:
    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.data_dir = self.folder / "data"
        self.command = [sys.executable, "-m", "cachewatch"]
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("CACHEWATCH_", "DJANGO_"))
        }
        self.env |= {"CACHEWATCH_DATA_DIR": str(self.data_dir), "PYTHONPATH": str(Path(__file__).parent.parent)}
        self.env |= settings
        self.servers = []

    def run(self, *arguments, check=True):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def database(self):
        if url := self.env.get("CACHEWATCH_DATABASE_URL"):
            return psycopg.connect(url)
        return closing(sqlite3.connect(self.data_dir / "cachewatch.sqlite3"))

    def key(self, scope="ingest", project="shop"):
        return self.run("key", "create", "--project", project, "--scope", scope).stdout.strip()

    def serve(self, *arguments, command="serve"):
        return self._start(Server, [command, "--port", "0", *arguments])

    def serve_beside(self):
        """A second `serve` on the same database. It gets a data folder of its own, because one cannot be shared."""
        first = self.env
        self.env = first | {"CACHEWATCH_DATA_DIR": str(self.folder / "beside")}
        if "CACHEWATCH_DATABASE_URL" not in first:
            database = next(self.data_dir.glob("*.sqlite3"))
            (self.folder / "beside").mkdir()
            (self.folder / "beside" / database.name).symlink_to(database)
        try:
            return self.serve()
        finally:
            self.env = first

    def web(self, *arguments):
        """Like `worker` and `beat`, it needs PostgreSQL and Redis. It is one process unless told otherwise."""
        self._share_settings()
        return self.serve("--processes", "1", *arguments, command="web")

    def worker(self, *arguments):
        self._share_settings()
        return self._start(Process, ["worker", *arguments])

    def beat(self):
        self._share_settings()
        return self._start(Process, ["beat"])

    def _share_settings(self):
        self.env.setdefault("CACHEWATCH_SECRET_KEY", "a secret that every process of a test shares")
        self.env.setdefault("CACHEWATCH_BASE_URL", "http://localhost")

    def _start(self, kind, arguments):
        self.servers.append(started := kind(self, arguments))
        started.wait_until_ready()
        return started

    def close(self):
        for server in self.servers:
            server.kill()
            print(server.output)


class Process:
    """A command that keeps running."""

    def __init__(self, installation, arguments):
        self._log = installation.folder / f"{arguments[0]}-{uuid.uuid4().hex[:8]}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*installation.command, *arguments],
                env=installation.env,
                cwd=installation.folder,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    @property
    def output(self):
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        """`kill -9`, with its children."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait_until_ready(self):
        wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output


class Server(Process):
    """`url` is its address, `setup_link` the link it printed, and `key(scope, project)` makes a key."""

    def __init__(self, installation, arguments):
        super().__init__(installation, arguments)
        self.key = installation.key

    def wait_until_ready(self):
        super().wait_until_ready()
        self.url = re.search(r"running at (\S+)", self.output)[1]
        link = re.search(r"link: (\S+)", self.output)
        self.setup_link = link and link[1]

    def request(self, path, body=None, key=None, headers=None):
        """The response, whatever its status. A body is posted as JSON."""
        headers = {"Content-Type": "application/json"} | (headers or {})
        if key:
            headers["Authorization"] = f"Bearer {key}"
        data = None if body is None else json.dumps(body).encode()
        try:
            return _direct.open(urllib.request.Request(self.url + path, data, headers), timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            return refusal

    def post(self, records, key):
        """Send simulated records, each type to its own endpoint."""
        for kind in ("deploy", "call", "task"):
            chosen = [record for record in records if record.get("type", "call") == kind]
            for start in range(0, len(chosen), 5000):
                response = self.request(f"/api/v1/{kind}s", chosen[start : start + 5000], key)
                assert response.status == 200, response.read()

    def settled_summary(self, key):
        def settled():
            summary = json.load(self.request("/api/v1/summary", key=key))
            return not summary["pending"] and summary

        return wait_for(settled)
