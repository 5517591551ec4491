import json

import pytest

from ingest.files import documents
from tests.ingest.files.reading import accepted, read, write

CALLS = [{"id": f"c{n}", "timestamp": 1750000000, "model": "m", "tokens": {"uncached": n + 1}} for n in range(40)]


@pytest.fixture(autouse=True)
def small_window(monkeypatch):
    monkeypatch.setattr(documents, "_STEP", 37)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CALLS),
        json.dumps(CALLS, indent=2),
        json.dumps({"data": CALLS, "has_more": False}, indent=2),
        "\n".join(json.dumps(call, indent="\t") for call in CALLS),
        "\r".join(map(json.dumps, CALLS)),
        "\n".join(["```jsonl", "# June", *map(json.dumps, CALLS), "```"]),
    ],
    ids=["array", "pretty array", "page", "pretty objects", "bare returns", "pasted"],
)
def test_each_layout_gives_the_records_of_json_lines(tmp_path, text):
    assert accepted(write(tmp_path / "a", text)) == accepted(write(tmp_path / "b", *CALLS))


@pytest.mark.parametrize(("indent", "line"), [(None, 1), (2, 18)])
def test_a_broken_item_is_named_by_its_line_and_spares_the_rest(tmp_path, indent, line):
    records, (fault,) = read(write(tmp_path / "a", json.dumps(CALLS, indent=indent).replace('"c2"', '"c2')))
    assert (len(records), fault.line) == (39, line)


def test_a_broken_first_line_does_not_hide_json_lines(tmp_path):
    records, (fault,) = read(write(tmp_path / "a", '{"id": "cut",', *CALLS))
    assert (len(records), fault.line) == (40, 1)
