import re
from pathlib import Path

import click
import pytest

from cachewatch.cli import main

ROOT = Path(__file__).parent.parent
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "client/README.md", *MANUAL]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each relative link, as a path and an anchor."""
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(group):
    for name, command in group.commands.items():
        yield from (f"{name} {rest}" for rest in commands(command)) if isinstance(command, click.Group) else [name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert not {page.resolve() for page in MANUAL} - {path for path, _ in links(ROOT / "README.md")}


def test_every_command_is_documented():
    page = (ROOT / "docs/command-line.md").read_text()
    assert not [command for command in commands(main) if f"`cachewatch {command}" not in page]
