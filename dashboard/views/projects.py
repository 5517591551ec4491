from copy import copy

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from analysis import projects as stored
from dashboard.access import account_of, project_view
from dashboard.models import Role
from dashboard.team import projects
from dashboard.team.forms import DeletionForm, ProjectForm, RetentionForm
from dashboard.team.members import may_add_projects
from ingest.models import Project

_TAKEN = "That name is taken."


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def new(request: HttpRequest) -> HttpResponse:
    if not may_add_projects(request.user):
        raise PermissionDenied
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("overview", projects.create(owner=account_of(request), **form.cleaned_data).slug)
        except IntegrityError:
            form.add_error("name", _TAKEN)
    return render(request, "settings/new_project.html", {"form": form}, status=400 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(to_change=Role.OWNER)
def general(request: HttpRequest, project: Project) -> HttpResponse:
    # A copy, since the form writes to its instance as it validates.
    form = ProjectForm(request.POST or None, instance=copy(project))
    if form.is_valid():
        try:
            projects.update(project, **form.cleaned_data)
        except IntegrityError:
            form.add_error("name", _TAKEN)
        else:
            moved = " Days are being counted again in the new time zone." if "time_zone" in form.changed_data else ""
            messages.success(request, f"Saved.{moved}")
            return redirect("settings", project.slug)
    return _general(request, project, form, RetentionForm(initial={"days": project.retention_days}))


@require_POST
@project_view(role=Role.OWNER)
def retention(request: HttpRequest, project: Project) -> HttpResponse:
    form = RetentionForm(request.POST)
    if not form.is_valid():
        return _general(request, project, ProjectForm(instance=project), form)
    days = form.cleaned_data["days"]
    if form.needs_confirming(project):
        return render(request, "settings/shorten.html", {"project": project, "days": days})
    stored.set_retention(project, days)
    messages.success(request, f"Raw calls are kept for {days:,} days." if days else "All raw calls are kept.")
    return redirect("settings", project.slug)


def _general(request: HttpRequest, project: Project, form: ProjectForm, kept: RetentionForm) -> HttpResponse:
    context = {"project": project, "form": form, "retention": kept}
    return render(request, "settings/general.html", context, status=400 if form.errors or kept.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_view(role=Role.OWNER)
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    form = DeletionForm(project, request.POST or None)
    if not form.is_valid():
        context = {"project": project, "form": form}
        return render(request, "settings/delete.html", context, status=400 if form.errors else 200)
    name = project.name
    stored.delete(project)
    messages.success(request, f"{name} is deleted.")
    return redirect("home")
