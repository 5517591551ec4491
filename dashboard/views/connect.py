import shlex

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from dashboard import live, queries
from dashboard.access import project_view, role_of
from dashboard.models import Role
from ingest.keys import create_key
from ingest.models import Key, Project


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(role=Role.MEMBER)
def connect(request: HttpRequest, project: Project) -> HttpResponse:
    return guide(request, project, create_key(project, Key.Scope.INGEST) if request.method == "POST" else "")


def guide(request: HttpRequest, project: Project, key: str = "") -> HttpResponse:
    context = {
        "project": project,
        "key": key,
        "quoted_name": shlex.quote(project.name),
        "base_url": request.build_absolute_uri("/").rstrip("/"),
        "pulse": live.pulse(project),
        "waiting": queries.extent(project) is None,
    }
    is_viewer = role_of(request.user, project) == Role.VIEWER
    return render(request, "no_calls.html" if is_viewer else "connect.html", context)
