import json

import pytest


@pytest.fixture
def calls_file(tmp_path):
    call = {"timestamp": "2026-10-05T09:00:00Z", "model": "gpt-4.1", "prompt": "[/bold]\x1b[2J"}
    path = tmp_path / "calls.jsonl"
    path.write_text(json.dumps(call | {"tokens": {"uncached": 500, "cache_read": 1500}}) + "\nnot json\n")
    return path
