"""Who belongs to a project. The owner of the instance owns every project, and cannot be taken out of one."""

from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q

from dashboard.models import Membership, Role
from ingest import database
from ingest.models import Project


class Refused(Exception):
    """Its text says why, fit to show."""


class Person(NamedTuple):
    user: User
    membership: Membership | None  # None for the owner of the instance


def people(project: Project) -> list[Person]:
    memberships = project.memberships.filter(user__is_superuser=False).select_related("user")
    return [
        *(Person(user, None) for user in User.objects.filter(is_superuser=True)),
        *(Person(each.user, each) for each in memberships.order_by("user__username")),
    ]


def may_add_projects(user: Any) -> bool:
    """Only owners, since a project's owner can invite people to the instance and make it send messages."""
    owns = Q(memberships__user=user.pk, memberships__role=Role.OWNER)
    return user.is_authenticated and (user.is_superuser or Project.objects.filter(owns).exists())


def change(membership: Membership, role: Role | None, *, by_instance_owner: bool) -> None:
    """Gives the person another role, or with None removes them."""
    project, user = membership.project, membership.user
    if user.is_superuser:
        raise Refused(f"{user.username} set up this instance, and owns every project.")
    with database.writing():
        # Locked, so that two owners who step down at once do not each count on the other.
        locked = project.memberships.select_for_update().order_by("pk")
        owners = [each.pk for each in locked if each.role == Role.OWNER]
        if role != Role.OWNER:
            if owners == [membership.pk] and not by_instance_owner:
                raise Refused(f"{project.name} needs an owner. Make someone else an owner first.")
            # Otherwise they could come back through a link of their own.
            project.invitations.filter(invited_by=user).delete()
        row = project.memberships.filter(pk=membership.pk)
        if role:
            row.update(role=role)
        else:
            row.delete()
