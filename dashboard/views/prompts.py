from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import exports, queries
from dashboard.access import project_view
from dashboard.prompts import listing, page
from dashboard.scope import Built, Scope, scope_of
from dashboard.task_report import page as task_page
from dashboard.views.connect import guide
from ingest.models import Project


@require_safe
@project_view
def prompts(request: HttpRequest, project: Project) -> HttpResponse:
    return _show(request, project, "prompts/list.html", listing.build)


@require_safe
@project_view
def prompt(request: HttpRequest, project: Project) -> HttpResponse:
    return _show(request, project, "prompts/page.html", page.build)


@require_safe
@project_view
def tasks(request: HttpRequest, project: Project) -> HttpResponse:
    return _show(request, project, "tasks/page.html", task_page.build)


def _show(request: HttpRequest, project: Project, template: str, build: Callable[[Scope], Built]) -> HttpResponse:
    extent = queries.extent(project)
    if extent is None:
        return guide(request, project)
    shown, tables = build(scope_of(project, request.GET, extent, timezone.now()))
    return exports.page_or_download(request, project, template, shown, tables)
