from django.db.models import Sum

from dashboard.queries import is_pending
from ingest.models import Project


def pulse(project: Project) -> dict[str, str | bool]:
    """What open pages poll. They fetch themselves again while work is pending, and when the stamp changes."""
    pending = is_pending(project)
    calls = project.blocks.aggregate(calls=Sum("size"))["calls"] or 0
    return {"pending": pending, "stamp": f"{calls}-{project.deploys.count()}-{pending:d}"}
