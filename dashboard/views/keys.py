from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import project_view
from dashboard.models import Role
from dashboard.team.forms import KeyForm
from ingest.keys import create_key, revoke_key
from ingest.models import Project


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(role=Role.MEMBER)
def keys(request: HttpRequest, project: Project) -> HttpResponse:
    form = KeyForm(request.POST or None)
    context = {
        "project": project,
        "form": form,
        "secret": form.is_valid() and create_key(project, form.cleaned_data["scope"]),
        "keys": project.keys.order_by(F("revoked_at").desc(nulls_first=True), "-pk"),
    }
    return render(request, "settings/keys.html", context, status=400 if form.errors else 200)


@require_POST
@project_view
def revoke(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    key = get_object_or_404(project.keys, pk=pk)
    revoke_key(key)
    messages.success(request, f"The key {key.hint}… is revoked.")
    return redirect("keys", project.slug)
