"""An HTTP server on loopback that stands in for a webhook or a chat service."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Keeps `requests`, and answers with `status` and `location`. If it `trickles`, the answer takes five seconds."""

    status, location, trickles = 200, None, False

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.requests = []
        self.place = f"{host}:{self.server_port}"
        self.url = f"http://{self.place}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(Request(self.path, dict(self.headers), body))
        self.send_response(server.status)
        if server.location:
            self.send_header("Location", server.location)
        self.send_header("Content-Length", "100" if server.trickles else "2")
        self.end_headers()
        with suppress(OSError):
            for _ in range(49 * server.trickles):
                self.wfile.write(b"..")
                time.sleep(0.1)
            self.wfile.write(b"ok")

    do_GET = do_POST

    def log_message(self, *_):
        pass
