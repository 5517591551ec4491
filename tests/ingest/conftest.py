import json
import zlib

import msgspec
import pytest

from ingest.keys import create_key
from ingest.records import Call


@pytest.fixture
def post(client, project):
    """Post bytes, or a value as JSON, with an ingest key."""
    key = create_key(project, "ingest")

    def post(body, to="calls", content_type="application/json", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {key}"} | headers
        return client.generic("POST", f"/api/v1/{to}", body, content_type=content_type, headers=headers)

    return post


@pytest.fixture
def stored_calls(project):
    def stored_calls():
        batches = project.batches.filter(kind="calls").order_by("pk")
        lines = b"".join(zlib.decompress(batch.lines) for batch in batches)
        return msgspec.json.Decoder(Call).decode_lines(lines)

    return stored_calls
