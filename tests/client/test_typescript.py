import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.client.mocks import CHAT_USAGE, CLAUDE, CLAUDE_USAGE, MERGES, claude_events
from tests.snippets import Reader, snippets

FOLDER = Path(__file__).parents[2] / "client" / "typescript"
TOOLS = FOLDER / "node_modules" / ".bin"
PRELUDE = """
import assert from "node:assert/strict";
async function* streamOf(events: any[]) { yield* events; }
"""
IMPORTS = 'import { endTask, flush, track, trackStream } from "./cachewatch.js";\n'
EVENTS = json.dumps(claude_events({"id": "streamed", "model": CLAUDE["model"]}))
MESSAGE = json.dumps({"id": "whole", "model": CLAUDE["model"], "usage": CLAUDE_USAGE, "content": "a secret"})

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and TOOLS.exists()), reason="needs Node and npm on PATH, then `make install`"
)


@pytest.fixture
def run(tmp_path):
    def run(code, env):
        shutil.copy(FOLDER / "cachewatch.ts", tmp_path)
        (tmp_path / "package.json").write_text('{"type": "module"}')
        (tmp_path / "app.ts").write_text(PRELUDE + code)
        done = subprocess.run([TOOLS / "tsx", "app.ts"], cwd=tmp_path, env=env, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode()
        return done.stderr.decode()

    return run


def test_the_file_passes_strict_type_checks():
    options = ["--noEmit", "--strict", "--erasableSyntaxOnly", "--target", "es2022", "--types", "node"]
    done = subprocess.run([TOOLS / "tsc", *options, "cachewatch.ts"], cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_streams_are_passed_through_merged_and_timed(run, app_env, collector):
    streams = [claude_events({"model": CLAUDE["model"]}, first, last) for first, last, _ in MERGES]
    streams.append([{"choices": [{"delta": {"content": "Hi"}}], "usage": None}, {"choices": [], "usage": CHAT_USAGE}])
    code = f"""
    for (const events of {json.dumps(streams)}) {{
      const seen = [];
      for await (const event of await trackStream({{}}, () => streamOf(structuredClone(events)))) seen.push(event);
      assert.deepEqual(seen, events);
    }}"""
    assert run(IMPORTS + code, app_env) == ""
    assert [call["usage"] for call in collector.calls] == [*(merged for *_, merged in MERGES), CHAT_USAGE]
    assert all(0 <= call["ttft_ms"] <= call["duration_ms"] for call in collector.calls)


def test_errors_and_abandoned_streams_are_recorded_and_a_batch_is_retried(run, app_env, collector):
    collector.refusals = [(503, {})]
    code = f"""
    const error = new Error("a secret");
    await assert.rejects(track({{}}, () => Promise.reject(error)), (raised) => raised === error);
    for await (const _ of await trackStream({{}}, () => streamOf({EVENTS}))) break;
    await track({{}}, async () => ({MESSAGE}));
    assert.deepEqual([await flush(), await flush()], [false, true]);"""
    assert "HTTP 503" in run(IMPORTS + code, app_env)
    seen = [(call.get("kind"), call["usage"].get("output_tokens")) for call in collector.calls]
    assert seen == [("failed", None), (None, 1), (None, 9)]
    assert collector.requests[0] == collector.requests[1]
    assert b"secret" not in collector.requests[0]


def test_nothing_is_sent_without_a_key(run, app_env, collector):
    assert run(IMPORTS + f"await track({{}}, async () => ({MESSAGE}));", app_env | {"CACHEWATCH_KEY": ""}) == ""
    assert collector.requests == []


@pytest.mark.any_database
def test_the_documented_example_reaches_a_real_server(run, server):
    reader = Reader(server)
    (example,) = snippets("client.md", "ts")
    given = f"""
    const request = {json.dumps(CLAUDE)};
    const anthropic = {{ messages: {{ create: async (sent) => sent.stream ? streamOf({EVENTS}) : {MESSAGE} }} }};
    """
    assert run(given + example.code, reader.env) == ""
    totals = reader.summary()["totals"]
    assert (totals["calls"], totals["tokens"]["cache_read"], totals["tasks_completed"]) == (2, 4000, 1)
