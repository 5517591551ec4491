from tests.ingest.files.reading import CLAUDE, accepted, buckets, write

LOG = {
    "schemaType": "ModelInvocationLog",
    "timestamp": "2025-06-15T16:00:00Z",
    "requestId": "r1",
    "modelId": "us.anthropic.claude-sonnet-4-6",
    "requestMetadata": {"prompt": "chat"},
    "input": {"inputBodyJson": {"system": "private"}, "inputTokenCount": 5, "cacheReadInputTokenCount": 900},
    "output": {"outputTokenCount": 40},
}


def test_the_envelope_gives_counts_and_labels(tmp_path):
    (call,) = accepted(write(tmp_path / "a", LOG))
    assert (call.id, call.source, call.prompt, buckets(call)) == ("r1", "bedrock-log", "chat", (5, 900, 0, 0, 40))


def test_a_logged_stream_gives_its_long_writes_and_last_output(tmp_path):
    start = {"message": {"id": "msg_1", "usage": CLAUDE | {"cache_creation": {"ephemeral_1h_input_tokens": 50}}}}
    events = [start, {"usage": {"output_tokens": 40, "input_tokens": None}}]
    (call,) = accepted(write(tmp_path / "a", LOG | {"output": {"outputBodyJson": events}}))
    assert (call.id, buckets(call)) == ("msg_1", (5, 900, 20, 50, 40))


def test_an_error_is_a_failed_call(tmp_path):
    (call,) = accepted(write(tmp_path / "a", LOG | {"errorCode": "ThrottlingException", "input": {}, "output": None}))
    assert (call.kind, sum(buckets(call))) == ("failed", 0)
