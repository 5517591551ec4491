"""Runs the fenced blocks of a docs page against a live server, as a reader who pastes them would.

def test_the_examples_work(server):
    reader = Reader(server)
    for snippet in snippets("client.md", "python", "sh"):
        reader.run(snippet)
    assert reader.summary()["totals"]["calls"] == 2
"""

import os
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.processes import PATIENCE_SECONDS

DOCS = Path(__file__).parent.parent / "docs"
DOCUMENTED_URL = "http://127.0.0.1:8000"
_HEADING_OR_BLOCK = re.compile(r"^#+ (?P<heading>[^\n]+)|^```(?P<language>\w*)\n(?P<code>.*?)^```", re.M | re.S)
_COMMANDS = {"python": [sys.executable, "-c"], "sh": ["bash", "-euo", "pipefail", "-c"]}


class Snippet(NamedTuple):
    heading: str
    language: str
    code: str


def snippets(page, *languages, under=None):
    """The page's blocks in these languages, in order. `under` keeps those of one heading."""
    found, heading = [], ""
    for match in _HEADING_OR_BLOCK.finditer((DOCS / page).read_text()):
        heading = match["heading"] or heading
        if match["language"] in languages and under in (None, heading):
            found.append(Snippet(heading, match["language"], match["code"]))
    assert found, f"{page} has no such snippet"
    return found


class Reader:
    """Has CACHEWATCH_URL, an ingest key in CACHEWATCH_KEY, `cachewatch` on PATH and a `folder` to work in."""

    def __init__(self, server, **variables):
        installation = server.key.__self__
        self.server = server
        self.folder = installation.folder
        self.env = installation.env | {
            "CACHEWATCH_URL": server.url,
            "CACHEWATCH_KEY": server.key(),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "no_proxy": "127.0.0.1,localhost",
            **variables,
        }

    def run(self, snippet, before="", after=""):
        """Each runs in a process of its own. `before` supplies what the page takes for granted."""
        code = "\n".join([before, snippet.code.replace(DOCUMENTED_URL, self.server.url), after])
        command = [*_COMMANDS[snippet.language], code]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        assert done.returncode == 0, f"{snippet.heading}:\n{code}\n{done.stdout}\n{done.stderr}"
        return done

    def summary(self):
        return self.server.settled_summary(self._read_key)

    @cached_property
    def _read_key(self):
        return self.server.key("read")
