"""Links that set a forgotten password."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from dashboard import mail
from dashboard.models import ResetRequest
from dashboard.team.digests import digest
from ingest import database

PER_HOUR = 3


def link(user: User) -> str:
    parts = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return settings.BASE_URL + reverse("password-set", args=parts)


def admit(address: str) -> bool:
    """Counts a request, unless the address has had its share. It never looks at accounts, so it gives none away."""
    key = digest(address.upper())
    with database.writing():
        ResetRequest.objects.filter(asked_at__lt=timezone.now() - timedelta(hours=1)).delete()
        if ResetRequest.objects.filter(digest=key).count() >= PER_HOUR:
            return False
        ResetRequest.objects.create(digest=key)
    return True


def send(address: str) -> None:
    for user in User.objects.filter(email__iexact=address, is_active=True):
        text = render_to_string("accounts/reset.txt", {"user": user, "link": link(user)})
        mail.send(user.email, "Set a new password for Cachewatch", text)
