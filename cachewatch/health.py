from datetime import timedelta

from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from ingest.models import Batch

LONGEST_WAIT = timedelta(minutes=5)


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Jobs are behind when the oldest record that they have yet to file has waited too long."""
    try:
        oldest = Batch.objects.order_by("pk").values_list("received_at", flat=True).first()
    except Error:
        return JsonResponse({"database": "unreachable", "jobs": "unknown"}, status=503)
    if oldest and timezone.now() - oldest > LONGEST_WAIT:
        return JsonResponse({"database": "ok", "jobs": "behind"}, status=503)
    return JsonResponse({"database": "ok", "jobs": "ok"})
