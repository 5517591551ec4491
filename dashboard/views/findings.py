from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from dashboard import exports
from dashboard.access import project_view
from dashboard.findings import page
from dashboard.findings.marks import MarkForm
from dashboard.queries import Query
from ingest.models import Project

_PER_PAGE = 50


@require_safe
@project_view
def index(request: HttpRequest, project: Project) -> HttpResponse:
    found = Query(project).findings()
    listed = Paginator(found, _PER_PAGE).get_page(request.GET.get("page"))
    shown = {"findings": page.cards(project, listed, timezone.now()), "listed": listed}
    tables = {"findings": lambda: page.table(found)}
    return exports.page_or_download(request, project, "findings/index.html", shown, tables)


@require_safe
@project_view
def finding(request: HttpRequest, project: Project, key: str) -> HttpResponse:
    found = get_object_or_404(project.findings, key=key)
    tables = {"before-and-after": lambda: page.sides_table(found)}
    return exports.page_or_download(request, project, "findings/page.html", page.build(found, timezone.now()), tables)


@require_POST
@project_view
def expected(request: HttpRequest, project: Project, key: str) -> HttpResponse:
    found, form = get_object_or_404(project.findings, key=key), MarkForm(request.POST)
    if form.is_valid():
        form.apply(found, timezone.now())
    else:
        messages.error(request, f"The note was not saved. {form.errors['note'][0]}")
    return redirect("finding", project.slug, key)
