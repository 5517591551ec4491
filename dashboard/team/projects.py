"""Making and renaming projects from a page."""

from django.contrib.auth.models import User

from analysis.projects import set_time_zone
from dashboard.models import Role
from ingest import database
from ingest.models import Project
from ingest.projects import free_slug


def create(name: str, time_zone: str, owner: User) -> Project:
    """Raises IntegrityError if the name is taken: nobody comes to own a project by naming it."""
    with database.writing():
        project = Project.objects.create(name=name, slug=free_slug(name), time_zone=time_zone)
        project.memberships.create(user=owner, role=Role.OWNER)
    return project


def update(project: Project, name: str, time_zone: str) -> None:
    """The slug stays, so that links in old reports and alerts still work."""
    with database.writing():
        Project.objects.filter(pk=project.pk).update(name=name)
    set_time_zone(project, time_zone)
