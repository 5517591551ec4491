from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import exports, live, overview_tables, queries
from dashboard.access import project_view
from dashboard.overview import build
from dashboard.views.connect import guide
from ingest.models import Project


@require_safe
@project_view
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    # Taken first, so that whatever arrives while the page is built changes it.
    pulse = live.pulse(project)
    extent = queries.extent(project)
    if extent is None:
        return guide(request, project)
    now = timezone.now()
    if table := exports.download(request, project, overview_tables.tables(project, request.GET, extent, now)):
        return table
    page = build(project, request.GET, extent, now)
    return render(request, "overview/page.html", {"project": project, "pulse": pulse, **page})


@require_safe
@project_view
def pulse(request: HttpRequest, project: Project) -> HttpResponse:
    return JsonResponse(live.pulse(project))
