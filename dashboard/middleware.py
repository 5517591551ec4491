from contextlib import nullcontext

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from dashboard.security import Handler
from ingest import courtesy, overload


def reads_go_first(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with courtesy.going_first() if request.method == "GET" else nullcontext():
            return get_response(request)

    return middleware


class DatabaseOutage(MiddlewareMixin):
    """Answers for a page while the database is away."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, OperationalError | InterfaceError):
            return None
        refusal = overload.unavailable(exception)
        # Without the request, whose navigation would need the database.
        page = render_to_string("503.html")
        return HttpResponse(page, status=refusal.status_code, headers={"Retry-After": refusal.wait})
