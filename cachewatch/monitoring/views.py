from typing import Any

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from prometheus_client import generate_latest
from rest_framework.request import Request
from rest_framework.views import APIView

from cachewatch.monitoring import watch
from cachewatch.monitoring.metrics import ProjectCollector
from dashboard.security import Handler
from ingest.auth import CanRead, KeyAuthentication
from ingest.models import Key


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """With `?jobs=ignore` it is for a load balancer: calls are safely stored while the jobs are down."""
    try:
        jobs = watch.condition()
    except Error:
        return JsonResponse({"database": "failing", "jobs": "unknown"}, status=503)
    is_well = jobs == "ok" or request.GET.get("jobs") == "ignore"
    return JsonResponse({"database": "ok", "jobs": jobs}, status=200 if is_well else 503)


def answer_probes(get_response: Handler) -> Handler:
    """Middleware. A load balancer asks over plain HTTP with an IP address as the host, which later ones refuse."""
    return lambda request: (healthz if request.path_info == "/healthz" else get_response)(request)


class Metrics(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = [CanRead]

    @extend_schema(summary="The project's figures for Prometheus", responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        assert isinstance(request.auth, Key)
        text = generate_latest(ProjectCollector(request.auth.project))
        return HttpResponse(text, "text/plain; version=0.0.4; charset=utf-8", headers={"Cache-Control": "no-store"})

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A scraper need not accept JSON, which only refusals are in."""
        return super().perform_content_negotiation(request, force=True)
