"""Who gets a project's report."""

import re
from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.signing import BadSignature, Signer
from django.core.validators import validate_email
from django.urls import reverse

from dashboard.access import role_of
from dashboard.models import Membership, Role
from dashboard.reports.models import Recipient
from ingest import database
from ingest.models import Project

MOST = 100
_LONGEST_ADDRESS = 254
_TOO_MANY = f"A report has at most {MOST} recipients. Use a mailing list for more."
_SALT = "dashboard.reports.unsubscribe"
_NAMED = re.compile(r'(?:"[^"]{0,200}" ?|[^,;<>@\n"]{0,200})<([^<>]*)>')
Status = Recipient.Status


def read_addresses(text: str) -> list[str]:
    """Addresses as people paste them, with or without names. Raises ValueError."""
    if len(text) > MOST * _LONGEST_ADDRESS:
        raise ValueError(_TOO_MANY)
    found = list(dict.fromkeys(re.findall(r"[^\s,;]+", _NAMED.sub(r" \1 ", text).lower())))
    if not found:
        raise ValueError("Give an email address.")
    for address in found:
        try:
            validate_email(address if len(address) <= _LONGEST_ADDRESS and address.isprintable() else "")
        except ValidationError:
            raise ValueError(f"{address[:80]!r} is not an email address.") from None
    return found


def add(project: Project, addresses: Sequence[str], by: str, now: datetime) -> None:
    """Only its holder can put back an address that unsubscribed. Raises ValueError, and then adds nobody."""
    with database.writing():
        active = set(project.recipients.filter(status=Status.ACTIVE).values_list("address", flat=True))
        if len(active | set(addresses)) > MOST:
            raise ValueError(_TOO_MANY)
        gone = project.recipients.filter(address__in=addresses, status=Status.UNSUBSCRIBED).exclude(address=by.lower())
        if first := gone.first():
            raise ValueError(f"{first.address} unsubscribed. The link in any past report lets them subscribe again.")
        for address in set(addresses) - active:
            fresh = {"status": Status.ACTIVE, "since": now, "owner": None}
            project.recipients.update_or_create(address=address, defaults=fresh)


def move(recipient: Recipient, to: Status, when: Sequence[Status], **changes: datetime) -> None:
    with database.writing():
        Recipient.objects.filter(pk=recipient.pk, status__in=when).update(status=to, **changes)


def follow_owners(now: datetime) -> None:
    """List owners unasked, for as long as they are on the team. The instance's owner stands in where there is none."""
    for each in Recipient.objects.filter(status=Status.ACTIVE, owner__isnull=False).select_related("owner", "project"):
        user = each.owner
        if not (user and user.is_active and user.email.lower() == each.address and role_of(user, each.project)):
            move(each, Status.REMOVED, [Status.ACTIVE])
    owners: dict[int, list[User]] = {}
    for membership in Membership.objects.filter(role=Role.OWNER).select_related("user"):
        owners.setdefault(membership.project_id, []).append(membership.user)
    stand_ins = list(User.objects.filter(is_superuser=True))
    listed = set(Recipient.objects.values_list("project", "address"))
    missing = [
        Recipient(project_id=project, address=user.email.lower(), since=now, owner=user)
        for project in Project.objects.values_list("pk", flat=True)
        for user in owners.get(project, stand_ins)
        if user.is_active and user.email and (project, user.email.lower()) not in listed
    ]
    if missing:
        with database.writing():
            Recipient.objects.bulk_create(missing, ignore_conflicts=True)


def unsubscribe_url(recipient: Recipient) -> str:
    return settings.BASE_URL + reverse("unsubscribe", args=[Signer(salt=_SALT, sep=".").sign(str(recipient.pk))])


def with_token(token: str) -> Recipient | None:
    try:
        pk = Signer(salt=_SALT, sep=".").unsign(token)
    except BadSignature:
        return None
    return Recipient.objects.filter(pk=pk, project__deleted_at=None).first()
