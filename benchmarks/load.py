"""Sends requests to a server on this machine, for a bounded time."""

import http.client
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np

_ENOUGH_MILLISECONDS = 30_000


def connect(url):
    address = urlsplit(url)
    return http.client.HTTPConnection(address.hostname, address.port, timeout=300)


def request(connection, method, path, body=None, headers=None):
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, (path, response.status, answer[:300])
    return answer


def post_for(seconds, url, path, headers, make_body, *, connections=4, per_second=None, first=0, stop=None):
    """Return the requests answered and the seconds taken. `per_second` paces them, and the event `stop` ends them."""
    numbers, began = itertools.count(), time.monotonic()

    def send(_):
        connection, sent = connect(url), 0
        while time.monotonic() - began < seconds and not (stop and stop.is_set()):
            number = next(numbers)
            if per_second:
                time.sleep(max(began + number / per_second - time.monotonic(), 0))
            request(connection, "POST", path, make_body(first + number), headers)
            sent += 1
        return sent

    with ThreadPoolExecutor(connections) as pool:
        return sum(pool.map(send, range(connections))), time.monotonic() - began


def milliseconds(action, times):
    """The first time apart, then the median and the 95th percentile of the rest."""
    taken = []
    for _ in range(times + 1):
        began = time.perf_counter()
        action()
        taken.append((time.perf_counter() - began) * 1000)
        if sum(taken[1:]) > _ENOUGH_MILLISECONDS:
            break
    return taken[0], *np.percentile(taken[1:], [50, 95])
