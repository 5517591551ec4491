"""Cachewatch as users run it: real processes, on a data folder and a database of their own."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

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

    def key(self, scope="ingest", project="shop"):
        return self.run("key", "create", "--project", project, "--scope", scope).stdout.strip()

    def serve(self, *arguments, command="serve"):
        self.servers.append(server := Server(self, [command, "--port", "0", *arguments]))
        server.wait_until_ready()
        return server

    def close(self):
        for server in self.servers:
            server.process.kill()
            server.process.wait()
            print(server.output)


class Server:
    """`url` is its address, `setup_link` the link it printed, and `key(scope, project)` makes a key."""

    def __init__(self, installation, arguments):
        self.key = installation.key
        self._log = installation.folder / f"server-{len(installation.servers)}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*installation.command, *arguments],
                env=installation.env,
                cwd=installation.folder,
                stdout=log,
                stderr=log,
            )

    @property
    def output(self):
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def wait_until_ready(self):
        wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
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
