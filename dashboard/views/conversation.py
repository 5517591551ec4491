from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import exports
from dashboard.access import project_view
from dashboard.conversations import page, search, turns
from ingest.models import Project


@require_safe
@project_view
def conversation(request: HttpRequest, project: Project) -> HttpResponse:
    """With an id and a time, that conversation. Otherwise the form that looks one up."""
    name = request.GET.get("id", "")
    at = page.parse_time(request.GET)
    if name and at is not None and (shown := page.build(project, name, at)):
        tables = {"calls": lambda: turns.table(shown["turns"])}
        return exports.page_or_download(request, project, "conversations/page.html", shown, tables)
    span, controls = page.search_range(project, request.GET, timezone.now())
    if found := search.find(project, name, span):
        return redirect(page.url(project, *found))
    context = {"project": project, "name": name, "controls": controls}
    return render(request, "conversations/search.html", context, status=404 if name else 200)
