from io import BytesIO

from cachewatch.chunked import with_length
from ingest.limits import MAX_BYTES


def received(stream):
    application = with_length(lambda environ, _: environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
    return application({"HTTP_TRANSFER_ENCODING": "chunked", "wsgi.input": stream}, None)


def test_a_chunked_body_arrives_whole():
    assert received(BytesIO(b"abc" * 10**6)) == b"abc" * 10**6


def test_an_oversized_one_is_read_only_until_it_is_past_the_limit():
    assert MAX_BYTES < len(received(BytesIO(bytes(2 * MAX_BYTES)))) < 1.1 * MAX_BYTES
