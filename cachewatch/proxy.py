"""Works out a request's scheme and sender, which a proxy in front hides."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings


def behind_proxy(application: WSGIApplication) -> WSGIApplication:
    def corrected(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["wsgi.url_scheme"] = urlsplit(settings.BASE_URL).scheme
        if settings.TRUSTED_PROXIES and _is_trusted(environ.get("REMOTE_ADDR", "")):
            _believe(environ)
        return application(environ, start_response)

    return corrected


def _believe(environ: WSGIEnvironment) -> None:
    scheme = environ.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower()
    if scheme in ("http", "https"):
        environ["wsgi.url_scheme"] = scheme
    # Each proxy appends whom it heard from. What stands before the first stranger is that stranger's own word.
    for hop in reversed(environ.get("HTTP_X_FORWARDED_FOR", "").split(",")):
        try:
            environ["REMOTE_ADDR"] = str(ip_address(hop.strip()))
        except ValueError:
            return
        if not _is_trusted(environ["REMOTE_ADDR"]):
            return


def _is_trusted(address: str) -> bool:
    return any(ip_address(address) in network for network in settings.TRUSTED_PROXIES)
