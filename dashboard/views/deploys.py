from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from analysis.core.blame.evidence import LINE
from dashboard import deploy_log, deploy_pages, exports, live
from dashboard.access import project_view
from ingest.models import Project
from ingest.spans import ALWAYS


@require_safe
@project_view
def deploys(request: HttpRequest, project: Project) -> HttpResponse:
    pulse = live.pulse(project)
    page, tables = deploy_pages.listing(project, request.GET, timezone.now())
    return exports.page_or_download(request, project, "deploys/list.html", {"pulse": pulse, **page}, tables)


@require_safe
@project_view
def deploy(request: HttpRequest, project: Project) -> HttpResponse:
    pulse = live.pulse(project)
    name, at = request.GET.get("name", ""), request.GET.get("at", str(ALWAYS.end))
    place = {label: value for label in LINE if (value := request.GET.get(label))}
    readable = "\0" not in name and at.isdecimal() and len(at) < 20
    if not (readable and (rollout := deploy_log.nearest(project, name, int(at), place))):
        raise Http404
    page, tables = deploy_pages.detail(project, rollout)
    return exports.page_or_download(request, project, "deploys/one.html", {"pulse": pulse, **page}, tables)
