"""What django-axes counts failed sign-ins against.

It counts by account and address. Behind a proxy everyone has one address, so anyone who knew an account's name could
keep it locked. A browser that has signed in to the account before therefore has a count of its own.
"""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from dashboard.team.digests import digest

_COOKIE = "cachewatch_browser"
_REMEMBERED = timedelta(days=365)


def counted_as(request: HttpRequest, credentials: Mapping[str, Any] | None) -> str:
    account = _account((credentials or {}).get("username") or "")
    return account + (request.get_signed_cookie(_COOKIE, "", salt=account, max_age=_REMEMBERED) or "")


def remember_browser(response: HttpResponse, username: str) -> None:
    response.set_signed_cookie(
        _COOKIE,
        secrets.token_hex(8),
        salt=_account(username),
        max_age=_REMEMBERED,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def unlock(user: User) -> None:
    AccessAttempt.objects.filter(username__startswith=_account(user.username)).delete()


def _account(username: str) -> str:
    """Hashed, since what was typed may be of any length, or a password in the wrong box."""
    return digest(username)
