import pytest

from tests.client.mocks import CLAUDE
from tests.snippets import Reader, Snippet, snippets

GIVEN = f"""
from types import SimpleNamespace
request = {CLAUDE}
messages = request["messages"]
_usage = {{"inputTokens": 5, "cacheReadInputTokens": 2000, "outputTokens": 9}}
bedrock = SimpleNamespace(
    converse=lambda **_: {{"usage": _usage}},
    converse_stream=lambda **_: {{"stream": [{{"metadata": {{"usage": _usage}}}}]}},
)
_counts = {{"promptTokenCount": 2005, "cachedContentTokenCount": 2000}}
_gemini = {{"modelVersion": "gemini-2.5-pro", "usageMetadata": _counts}}
gemini = SimpleNamespace(models=SimpleNamespace(generate_content=lambda **_: _gemini))
"""
A_FAILURE = """
import anthropic, cachewatch_client, contextlib
with contextlib.suppress(anthropic.BadRequestError):
    cachewatch_client.watch(anthropic.Anthropic()).messages.create(**request)
"""


@pytest.mark.any_database
def test_the_python_examples_reach_a_real_server(server, provider):
    provider.refusals = [(400, {})]
    reader = Reader(server, ANTHROPIC_BASE_URL=provider.url, ANTHROPIC_API_KEY="key")
    page = "\n".join(snippet.code for snippet in snippets("client.md", "python"))
    done = reader.run(Snippet("client.md", "python", page), before=GIVEN + A_FAILURE)

    totals = reader.summary()["totals"]
    assert done.stderr == ""
    assert (totals["calls"], totals["tokens"]["cache_read"], totals["tasks_completed"]) == (7, 6 * 2000, 1)
    assert totals["unpriced_calls"] == 0
