from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe

from dashboard import exports, live, queries
from dashboard.access import project_view
from dashboard.health import purges
from dashboard.health.report import Report
from dashboard.health.tables import tables
from dashboard.models import Role
from ingest import purging
from ingest.models import Project

_PURGES_SHOWN = 10


@require_safe
@project_view
def health(request: HttpRequest, project: Project) -> HttpResponse:
    context = {
        "pulse": live.pulse(project),
        "report": Report(project),
        "purges": project.purges.order_by("-pk")[:_PURGES_SHOWN],
    }
    return exports.page_or_download(request, project, "health/page.html", context, tables(project))


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(role=Role.OWNER)
def purge(request: HttpRequest, project: Project) -> HttpResponse:
    """GET chooses the calls and, with `count`, asks for confirmation. POST books the purge."""
    given = request.POST if request.method == "POST" else request.GET if "count" in request.GET else None
    form = purges.PurgeForm(project, given, initial=request.GET.dict())
    with timezone.override(project.zone):
        target = form.target() if form.is_valid() else None
    if target and request.method == "POST":
        purging.ask(project, target, request.user.get_username())
        return redirect(reverse("data-health", args=[project.slug]) + "#purges")
    context = {
        "project": project,
        "form": form,
        "target": target,
        "pending": queries.is_pending(project),
        "calls": target and purges.count(project, target),
    }
    return render(request, "health/purge.html", context)
