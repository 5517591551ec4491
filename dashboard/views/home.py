from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.access import visible_projects


@login_required(login_url="sign-in")
def home(request: HttpRequest) -> HttpResponse:
    projects = list(visible_projects(request)[:2])
    if len(projects) == 1:
        return redirect("overview", projects[0].slug)
    return render(request, "projects.html")
