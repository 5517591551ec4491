from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import exports, queries
from dashboard.access import project_view
from dashboard.compare import rows
from dashboard.compare.page import build
from dashboard.views.connect import guide
from ingest.models import Project


@require_safe
@project_view
def compare(request: HttpRequest, project: Project) -> HttpResponse:
    extent = queries.extent(project)
    if extent is None:
        return guide(request, project)
    page = build(project, request.GET, extent, timezone.now())
    return exports.page_or_download(request, project, "compare.html", page, {"comparison": lambda: rows.table(page)})
