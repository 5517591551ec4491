"""Where records go, and the labels that all of them carry."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from cachewatch_client.safety import guarded, warn_once

RELEASE_VARIABLES = (
    *("CACHEWATCH_RELEASE", "SENTRY_RELEASE", "DD_VERSION"),
    *("VERCEL_GIT_COMMIT_SHA", "RENDER_GIT_COMMIT", "RAILWAY_GIT_COMMIT_SHA", "HEROKU_BUILD_COMMIT"),
    *("HEROKU_SLUG_COMMIT", "CF_PAGES_COMMIT_SHA", "COMMIT_REF", "K_REVISION", "GAE_VERSION", "FLY_IMAGE_REF"),
    *("GITHUB_SHA", "CI_COMMIT_SHA", "CIRCLE_SHA1", "BITBUCKET_COMMIT", "BUILDKITE_COMMIT"),
    *("CODEBUILD_RESOLVED_SOURCE_VERSION", "SOURCE_VERSION", "SOURCE_COMMIT", "GIT_COMMIT", "GIT_SHA"),
)
_LABELS = frozenset(
    {"environment", "service", "provider", "model", "prompt", "prompt_version", "release", "route", "tool"}
    | {"tenant", "cache_scope", "service_tier", "region", "cache_ttl", "kind", "conversation", "task"}
)
_LONGEST_LABEL = 200


class Settings(NamedTuple):
    url: str
    key: str
    labels: dict[str, str]


_given = Settings("", "", {})


def configure(url: str | None = None, key: str | None = None, **labels: Any) -> None:
    """Set the server, the ingest key and labels for every call. What is left out comes from the environment."""
    global _given
    _given = Settings(url or "", key or "", clean_labels(labels))
    current.cache_clear()


@lru_cache(maxsize=1)
def current() -> Settings | None:
    """None while there is nowhere to send. Read at the first call, so that a .env file can be loaded after import."""
    url = str(_given.url or os.environ.get("CACHEWATCH_URL", "")).strip().rstrip("/")
    key = str(_given.key or os.environ.get("CACHEWATCH_KEY", "")).strip()
    if not url and not key:
        return None
    if not url.lower().startswith(("http://", "https://")) or not key:
        warn_once("Cachewatch is off: it needs both an http:// or https:// CACHEWATCH_URL and a CACHEWATCH_KEY")
        return None
    found = {
        "release": next(filter(None, map(os.environ.get, RELEASE_VARIABLES)), None),
        "environment": os.environ.get("CACHEWATCH_ENVIRONMENT"),
        "service": os.environ.get("CACHEWATCH_SERVICE"),
    }
    return Settings(url, key, clean_labels(found) | _given.labels)


def clean_labels(labels: Mapping[str, Any]) -> dict[str, str]:
    """As text that the server takes: an overlong label must not cost the call."""
    cleaned = {}
    for name, value in labels.items():
        if name not in _LABELS:
            warn_once(f"Cachewatch ignores the unknown label {name!r}")
        elif value is not None:
            with guarded(f"read the label {name!r}"):
                cleaned[name] = str(getattr(value, "value", value))[:_LONGEST_LABEL]
    return cleaned
