"""The signed webhook. docs/alerts.md is its specification."""

import hmac
import time
from typing import Any

import msgspec
import requests

from dashboard.alerts import guard


def send(url: str, secret: str, delivery_id: str, document: dict[str, Any]) -> None:
    body, timestamp = msgspec.json.encode(document), str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Cachewatch",
        "Cachewatch-Delivery": delivery_id,
        "Cachewatch-Timestamp": timestamp,
        "Cachewatch-Signature": f"sha256={signature}",
    }
    with guard.guarded() as trip:
        # Most redirects turn a POST into a GET, which would pass for a delivery.
        if requests.post(url, body, headers=headers, allow_redirects=False).status_code >= 300:
            raise trip.failure
