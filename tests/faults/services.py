"""A Redis, a PostgreSQL and a disk that belong to one test, which may therefore break them."""

import errno
import os
import resource
import shutil
import socket
import subprocess
import tempfile
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import pytest
import redis

from tests.processes import wait_for


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Redis(AbstractContextManager):
    def __init__(self, folder):
        if not shutil.which("redis-server"):
            pytest.skip("needs redis-server on PATH")
        self._folder, self._port = folder, _free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_for(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()

    def flush(self):
        with redis.from_url(self.url) as client:
            client.flushall()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __exit__(self, *_):
        self.stop()


class PostgreSql(AbstractContextManager):
    def __init__(self):
        if not (initdb := shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0)):
            pytest.skip("needs PostgreSQL's initdb")
        self._programs, self._port = Path(initdb).resolve().parent, _free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self._port}/postgres"
        # PostgreSQL refuses to run as root, and no other user may enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="cachewatch-postgresql-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, "-D", "cluster", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        # The machine stays up, so what was written is safe without fsync.
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def crash(self):
        """Stop with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate", check=False)

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)


class Disk(AbstractContextManager):
    """A small tmpfs where mounting is allowed. Elsewhere, a limit on the size of the process's files."""

    def __init__(self, folder):
        if not hasattr(resource, "prlimit"):
            pytest.skip("needs Linux")
        folder.mkdir()
        self._folder, self._ballast = folder, folder / "ballast"
        mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder]
        self._mounted = subprocess.run(mount, capture_output=True).returncode == 0

    def fill(self, process):
        if not self._mounted:
            return self._limit(process, 1)
        with self._ballast.open("wb", buffering=0) as ballast, pytest.raises(OSError) as refusal:
            while True:
                ballast.write(bytes(2**20))
        assert refusal.value.errno == errno.ENOSPC

    def free(self, process):
        if not self._mounted:
            return self._limit(process, resource.RLIM_INFINITY)
        self._ballast.unlink()

    def _limit(self, process, size):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def __exit__(self, *_):
        if self._mounted:
            subprocess.run(["umount", "--lazy", self._folder], check=True)
