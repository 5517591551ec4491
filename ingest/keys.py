"""API keys. A key is 256 random bits, so a fast hash protects it as well as a slow one would."""

import hashlib
import secrets

from django.utils import timezone

from ingest.models import Key, Project

_HINT_LENGTH = 9


def create_key(project: Project, scope: str) -> str:
    """Return the new key. Only its hash is stored, so it cannot be shown again."""
    secret = f"cw_{secrets.token_hex(32)}"
    Key.objects.create(project=project, scope=Key.Scope(scope), digest=_digest(secret), hint=secret[:_HINT_LENGTH])
    return secret


def revoke_key(key: Key) -> None:
    if key.revoked_at is None:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])


def find_key(secret: str) -> Key | None:
    """The key with its project, unless it is unknown or revoked."""
    try:
        return Key.objects.select_related("project").get(digest=_digest(secret), revoked_at=None)
    except Key.DoesNotExist:
        return None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
