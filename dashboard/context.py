from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from dashboard.access import visible_projects

# A project's pages in the order of the navigation: title and URL name.
PAGES = (
    ("Overview", "overview"),
    ("Deploys", "deploys"),
    ("Compare", "compare"),
    ("Prices", "prices"),
    ("Health", "data-health"),
    ("Connect", "connect"),
)
# Pages that are not in the navigation, and the entry that they come under.
_SECTIONS: dict[str | None, str] = {"deploy": "deploys", "purge": "data-health"}


def navigation(request: HttpRequest) -> dict[str, Any]:
    if not hasattr(request, "user"):
        return {}
    projects = list(visible_projects(request))
    match = request.resolver_match
    current = next((project for project in projects if match and project.slug == match.kwargs.get("slug")), None)
    section = match and _SECTIONS.get(match.url_name, match.url_name)
    pages = [
        {"title": title, "url": reverse(name, args=[current.slug]), "current": name == section}
        for title, name in PAGES
        if current
    ]
    return {"nav": {"projects": projects, "project": current, "pages": pages}}
