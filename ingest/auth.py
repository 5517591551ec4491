from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from ingest.keys import find_key
from ingest.models import Key

if TYPE_CHECKING:
    from rest_framework.views import APIView


class KeyAuthentication(BaseAuthentication):
    """Sets `request.auth` to the Key, with its project loaded."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Key]:
        scheme, _, secret = get_authorization_header(request).decode("latin-1").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise AuthenticationFailed("Send a key in the header `Authorization: Bearer KEY`.")
        key = find_key(secret.strip())
        if key is None:
            raise AuthenticationFailed("This key is unknown or has been revoked.")
        return AnonymousUser(), key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _HasScope(BasePermission):
    scope: Key.Scope

    @property
    def message(self) -> str:
        return f"This request needs a key with the scope `{self.scope}`."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.auth, Key) and request.auth.scope == self.scope


class CanIngest(_HasScope):
    scope = Key.Scope.INGEST


class CanRead(_HasScope):
    scope = Key.Scope.READ


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A project's key, with the scope ingest or read."}
