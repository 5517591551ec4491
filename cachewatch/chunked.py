"""Gives a chunked request its length. gunicorn leaves it out, and Django then reads the body as empty."""

from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ingest.limits import MAX_BYTES

_PIECE = 2**20


def with_length(application: WSGIApplication) -> WSGIApplication:
    def measured(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" not in environ:
            return application(environ, start_response)
        with SpooledTemporaryFile(_PIECE) as body:
            # Past the limit is far enough for the API to refuse it.
            while body.tell() <= MAX_BYTES and (piece := environ["wsgi.input"].read(_PIECE)):
                body.write(piece)
            environ |= {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body}
            body.seek(0)
            return application(environ, start_response)

    return measured
