from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from dashboard.access import role_of, visible_projects
from dashboard.models import Role
from dashboard.team.members import may_add_projects
from ingest.models import Project


class Entry(NamedTuple):
    title: str
    name: str  # of its URL. The pages at addresses below that one come under the entry too.
    role: Role = Role.VIEWER
    also: tuple[str, ...] = ()  # the names of other URLs that come under it


SETTINGS = (
    Entry("General", "settings"),
    Entry("Connect", "connect", Role.MEMBER),
    Entry("Keys", "keys", Role.MEMBER),
    Entry("Members", "members"),
    Entry("Prices", "prices"),
    Entry("Alerts", "alerts", Role.OWNER),
    Entry("Data health", "data-health"),
)
PAGES = (
    Entry("Overview", "overview"),
    Entry("Deploys", "deploys", also=("deploy", "compare")),
    Entry("Prompts", "prompts", also=("prompt",)),
    Entry("Tasks", "tasks"),
    Entry("Advice", "advice"),
    Entry("Reports", "reports"),
    Entry("Settings", "settings", also=tuple(tab.name for tab in SETTINGS)),
)


def navigation(request: HttpRequest) -> dict[str, Any]:
    if not hasattr(request, "user"):
        return {}
    projects = list(visible_projects(request))
    nav = {"projects": projects, "can_add": may_add_projects(request.user)}
    match = request.resolver_match
    project = next((each for each in projects if match and each.slug == match.kwargs.get("slug")), None)
    role = project and (getattr(request, "role", None) or role_of(request.user, project))
    if not (project and role):
        return {"nav": nav}
    tabs = _links(SETTINGS, project, role, request.path)
    pages = _links(PAGES, project, role, request.path)
    if not any(tab["current"] for tab in tabs):
        tabs = []
    rights = {"can_edit": role.covers(Role.MEMBER), "is_owner": role.covers(Role.OWNER)}
    return {"nav": {**nav, "project": project, "pages": pages, "settings": tabs, **rights}}


def _links(entries: tuple[Entry, ...], project: Project, role: Role, path: str) -> list[dict[str, Any]]:
    links = []
    for entry in entries:
        if role.covers(entry.role):
            urls = [reverse(name, args=[project.slug]) for name in (entry.name, *entry.also)]
            current = any(path == url or path.startswith(f"{url}/") for url in urls)
            links.append({"title": entry.title, "url": urls[0], "current": current})
    return links
