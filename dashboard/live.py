from django.db.models import Max

from dashboard.queries import is_pending
from ingest.models import Project


def pulse(project: Project) -> dict[str, str | bool]:
    """What open pages poll. They fetch themselves again while work is pending, and when the stamp changes."""
    pending = is_pending(project)
    # A sheet is replaced, never changed, so the newest one's id moves whenever a figure does.
    newest = project.sheets.aggregate(newest=Max("pk"))["newest"]
    return {"pending": pending, "stamp": f"{newest}-{project.deploys.count()}-{pending:d}"}
