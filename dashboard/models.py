from django.conf import settings
from django.db import models


class Owner(models.Model):
    """Who set the instance up. Its one possible key lets the database settle a race for the set-up link."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
