"""The two ways in that need no password: the owner's set-up link and the demo's link."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.signing import Signer
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from dashboard.models import Owner, Role
from ingest.models import Project
from ingest.projects import get_or_create_project

# Forms refuse a space in a user name, so no person can take this one.
_DEMO_USER = "demo visitor"


class AlreadySetUp(Exception):
    pass


def has_owner() -> bool:
    return Owner.objects.exists()


def has_accounts() -> bool:
    return User.objects.exists()


def setup_path() -> str | None:
    return None if has_owner() else reverse("setup", args=[_token("setup")])


def is_setup_token(token: str) -> bool:
    return constant_time_compare(token, _token("setup"))


def create_owner(user: User, project_name: str) -> None:
    """Saves the user as the owner, and makes a first project if there is none."""
    user.is_superuser = True
    try:
        with transaction.atomic():
            user.save()
            Owner.objects.create(user=user)
    except IntegrityError:
        raise AlreadySetUp from None
    if not Project.objects.exists():
        get_or_create_project(project_name)
    for project in Project.objects.all():
        project.memberships.create(user=user, role=Role.OWNER)


def demo_path() -> str:
    """Only `cachewatch demo` calls this, so only its data has the user that the link signs in."""
    User.objects.get_or_create(username=_DEMO_USER, defaults={"password": make_password(None), "is_superuser": True})
    return reverse("demo", args=[_token("demo")])


def demo_user(token: str) -> User | None:
    if not constant_time_compare(token, _token("demo")):
        return None
    return User.objects.filter(username=_DEMO_USER, is_active=True).first()


def _token(purpose: str) -> str:
    return Signer(salt="dashboard.accounts").signature(purpose)
