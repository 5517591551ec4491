"""Links that let one person into a project. Only a link's hash is stored."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from dashboard import mail
from dashboard.models import Invitation
from dashboard.team.digests import digest
from ingest import database
from ingest.models import Project

LIFETIME = timedelta(days=7)


class Gone(Exception):
    """The invitation was used or revoked meanwhile."""


def pending(project: Project) -> QuerySet[Invitation]:
    return project.invitations.filter(expires_at__gt=timezone.now()).select_related("invited_by").order_by("-pk")


def create(project: Project, by: User, role: str, email: str = "") -> tuple[Invitation, str]:
    """Returns the invitation and its link. It replaces any earlier one to the same address."""
    token, now = secrets.token_urlsafe(32), timezone.now()
    with database.writing():
        project.invitations.filter(expires_at__lte=now).delete()
        if email:
            project.invitations.filter(email__iexact=email).delete()
        invitation = project.invitations.create(
            invited_by=by, role=role, email=email, digest=digest(token), expires_at=now + LIFETIME
        )
    return invitation, settings.BASE_URL + reverse("invitation", args=[token])


def send(invitation: Invitation, link: str) -> None:
    """Raises mail.Failure."""
    text = render_to_string("accounts/invitation.txt", {"invitation": invitation, "link": link, "days": LIFETIME.days})
    mail.send(invitation.email, f"Join {invitation.project.name} on Cachewatch", text)


def find(token: str) -> Invitation | None:
    usable = Invitation.objects.filter(expires_at__gt=timezone.now(), project__in=Project.objects.all())
    return usable.filter(digest=digest(token)).first()


def accept(invitation: Invitation, user: User) -> None:
    """Saves the user too if new. Of two people who race for a link, one gets Gone and no account."""
    with database.writing():
        deleted, _ = Invitation.objects.filter(pk=invitation.pk).delete()
        if not deleted:
            raise Gone
        if user.pk is None:
            user.save()
        invitation.project.memberships.get_or_create(user=user, defaults={"role": invitation.role})
