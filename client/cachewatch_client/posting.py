"""One batch, one HTTP request."""

from __future__ import annotations

import gzip
import json
import urllib.error
import urllib.request
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from cachewatch_client.settings import Settings

_TIMEOUT_SECONDS = 10


class Answer(NamedTuple):
    """`trouble` says why the batch should be sent again. `refused` counts, by reason, what never should."""

    refused: dict[str, int]
    trouble: str = ""
    retry_after: int = 0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the key to another host, and turn the POST into a GET."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def post(settings: Settings, endpoint: str, lines: list[bytes]) -> Answer:
    headers = {
        "Authorization": f"Bearer {settings.key}",
        "Content-Type": "application/x-ndjson",
        "Content-Encoding": "gzip",
        "User-Agent": "cachewatch-client",
    }
    # The environment only: asking macOS for its proxies crashes a forked process.
    proxies = urllib.request.ProxyHandler(urllib.request.getproxies_environment())
    try:
        request = urllib.request.Request(
            f"{settings.url}/api/v1/{endpoint}", gzip.compress(b"\n".join(lines), compresslevel=1), headers
        )
        try:
            response = urllib.request.build_opener(proxies, _NoRedirects).open(request, timeout=_TIMEOUT_SECONDS)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return _answer(response.status, response.headers.get("Retry-After", ""), response.read(), len(lines))
    except Exception as error:
        return Answer({}, f"the server could not be reached ({type(getattr(error, 'reason', error)).__name__})")


def _answer(status: int, retry_after: str, body: bytes, sent: int) -> Answer:
    if status in (408, 429) or status >= 500:
        return Answer({}, f"the server answered {status}", int(retry_after) if retry_after.isdecimal() else 0)
    with suppress(ValueError, LookupError, TypeError):
        rejected = json.loads(body)["rejected"]
        if rejected or status == 200:
            return Answer(Counter(f"the server said: {entry['field']} {entry['message']}" for entry in rejected))
    setting = "CACHEWATCH_KEY, which must be an ingest key" if status in (401, 403) else "CACHEWATCH_URL"
    return Answer({f"the answer was {status} with no receipt; check {setting}": sent})
