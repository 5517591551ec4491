"""gunicorn's threaded worker waits on its main thread for a client to hang up, and accepts nothing meanwhile."""

import socket
from contextlib import suppress
from typing import Any

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker


class Worker(ThreadWorker):
    def handle(self, conn: Any) -> Any:
        if not (stays_open := super().handle(conn)):
            see_off(conn.sock)
        return stays_open


def see_off(client: socket.socket) -> None:
    """Wait for the client on this thread, and leave the main one nothing to wait for."""
    with suppress(OSError):
        close_graceful(client.dup())
        client.shutdown(socket.SHUT_RD)
