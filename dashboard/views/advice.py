from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import exports, queries
from dashboard.access import project_view
from dashboard.advice import page
from dashboard.views.connect import guide
from ingest.models import Project


@require_safe
@project_view
def advice(request: HttpRequest, project: Project) -> HttpResponse:
    pending = queries.is_pending(project)
    extent = queries.extent(project)
    if extent is None:
        return guide(request, project)
    shown, tables = page.build(project, request.GET, extent, timezone.now())
    return exports.page_or_download(request, project, "advice/page.html", {"pending": pending, **shown}, tables)


@require_safe
@project_view
def summary(request: HttpRequest, project: Project) -> HttpResponse:
    """A part of the overview, fetched after it so as not to hold it up."""
    extent = queries.extent(project)
    shown = page.summary(project, request.GET, extent, timezone.now()) if extent else {}
    return render(request, "advice/summary.html", {"project": project, **shown})
