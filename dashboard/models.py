from django.conf import settings
from django.db import models

from ingest.models import Project


class Owner(models.Model):
    """Who set the instance up. Its one possible key lets the database settle a race for the set-up link."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")


class Role(models.TextChoices):
    """Each role can do all that those before it can."""

    VIEWER = "viewer"
    MEMBER = "member"
    OWNER = "owner"

    def covers(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")]


class Invitation(models.Model):
    """An open invitation. Accepting or revoking it deletes it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class ResetRequest(models.Model):
    """Counts the last hour's requests for a password link, for known and unknown addresses alike."""

    digest = models.CharField(max_length=64, db_index=True)  # of the address
    asked_at = models.DateTimeField(auto_now_add=True, db_index=True)
