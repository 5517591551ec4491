"""Web server, worker and scheduler in one process."""

import socket
from collections.abc import Callable
from ipaddress import ip_address

import waitress
from django.conf import settings
from django.db import connection

from cachewatch import environment

MEGABYTE = 2**20


def listen(host: str, port: int) -> socket.socket:
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024)


def run(listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Serve until KeyboardInterrupt or SystemExit. `on_ready` is given the address that is listened on."""
    from cachewatch import jobs
    from cachewatch.monitoring import watch
    from cachewatch.wsgi import application

    address = _adopt_address(listener)
    web = waitress.create_server(
        application,
        sockets=[listener],
        threads=8,
        ident="Cachewatch",
        # cachewatch.proxy decides whose headers to believe.
        clear_untrusted_proxy_headers=False,
        asyncore_use_poll=True,
        connection_limit=500,
        # Each read waits its turn for the interpreter lock, so a batch should take few.
        recv_bytes=MEGABYTE,
        inbuf_overflow=4 * MEGABYTE,
        # Above the API's own limit, whose refusal says more.
        max_request_body_size=64 * MEGABYTE,
    )
    watch.start_afresh()
    with jobs.worker(), jobs.beat():
        on_ready(address)
        connection.close()
        web.run()


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{'localhost' if ip_address(host).is_unspecified else environment.bracketed(host)}:{port}"


def _adopt_address(listener: socket.socket) -> str:
    bound = ip_address(listener.getsockname()[0])
    address = address_of(listener)
    settings.ALLOWED_HOSTS.append(environment.bracketed(str(bound)))
    if not environment.base_url():
        settings.BASE_URL = address
        if not bound.is_loopback and not environment.allowed_hosts():
            # Open to the network, under names that nobody has told us.
            settings.ALLOWED_HOSTS.append("*")
    return address
