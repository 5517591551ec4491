"""Who may see which project. Every page gets its project here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache

from dashboard.models import Owner
from ingest.models import Project

View = Callable[..., HttpResponse]


def visible_projects(request: HttpRequest) -> QuerySet[Project]:
    return Project.objects.order_by("name") if request.user.is_authenticated else Project.objects.none()


def project_view(view: View) -> View:
    """Requires sign-in, and hands the view the project that the URL's slug names."""

    @never_cache
    @login_required(login_url="sign-in")
    @wraps(view)
    def wrapper(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponse:
        return view(request, get_object_or_404(visible_projects(request), slug=slug), **kwargs)

    return wrapper


def may_purge(request: HttpRequest, project: Project) -> bool:
    return Owner.objects.filter(user=request.user.pk).exists()
