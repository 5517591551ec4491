"""Who may see and change which project. Every page gets its project here."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, overload

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from dashboard.models import Role
from dashboard.selection import BadParameter
from ingest.models import Project

View = Callable[..., HttpResponse]


class ProjectRequest(HttpRequest):
    """The type of the request that `project_view` hands on."""

    role: Role


def account_of(request: HttpRequest) -> User:
    """For a view that requires sign-in."""
    assert isinstance(request.user, User)
    return request.user


def visible_projects(request: HttpRequest) -> QuerySet[Project]:
    if not request.user.is_authenticated:
        return Project.objects.none()
    projects = Project.objects.order_by("name")
    return projects if request.user.is_superuser else projects.filter(memberships__user=request.user)


def role_of(user: Any, project: Project) -> Role | None:
    """Whoever set the instance up owns every project, with or without a membership."""
    if user.is_superuser:
        return Role.OWNER
    membership = project.memberships.filter(user=user.pk).first()
    return Role(membership.role) if membership else None


@overload
def project_view(view: View, /) -> View: ...
@overload
def project_view(*, role: Role = ..., to_change: Role = ...) -> Callable[[View], View]: ...
def project_view(view: View | None = None, /, *, role: Role = Role.VIEWER, to_change: Role = Role.MEMBER) -> Any:
    """Requires sign-in, hands the view the project that the URL's slug names, and sets `request.role`.

    Every request needs `role`, and an unsafe method needs `to_change` too. Somebody else's project is not found.
    """
    if view is None:
        return partial(project_view, role=role, to_change=to_change)

    @never_cache
    @login_required(login_url="sign-in")
    @wraps(view)
    def wrapper(request: ProjectRequest, slug: str, **kwargs: Any) -> HttpResponse:
        project = get_object_or_404(visible_projects(request), slug=slug)
        held, changes = role_of(request.user, project), request.method not in ("GET", "HEAD")
        if held is None or not held.covers(role) or (changes and not held.covers(to_change)):
            raise PermissionDenied
        request.role = held
        try:
            return view(request, project, **kwargs)
        except BadParameter as error:
            return render(request, "bad_parameter.html", {"error": error}, status=400)

    return wrapper
