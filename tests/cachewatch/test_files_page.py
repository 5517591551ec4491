import pytest

from tests.ingest.files.reading import write
from tests.ingest.files.test_bedrock_log import LOG
from tests.ingest.files.test_claude_code import answer
from tests.ingest.files.test_codex import count, opening
from tests.ingest.files.test_read import EXPORT
from tests.snippets import Reader, snippets


@pytest.mark.any_database
def test_each_example_reads_its_call(server):
    reader = Reader(server)
    reader.env["HOME"] = str(home := reader.folder / "home")
    write(home / ".claude/projects/shop/s.jsonl", answer("a", 5))
    write(home / ".codex/sessions/2025/rollout.jsonl", *opening(1), count(5, 1))
    write(reader.folder / "bedrock-logs/log.json", LOG)
    write(reader.folder / "traces.json", EXPORT)
    for snippet in snippets("files.md", "sh"):
        printed = reader.run(snippet).stdout
        assert "1 call, " in printed or "imported, 0 already there, 0 rejected" in printed, printed
