"""Which files of a folder are read, and in what order."""

from collections.abc import Iterable
from pathlib import Path

_ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
# What Claude Code and Bedrock keep beside their logs: indexes, tool results and large bodies.
_BESIDE_LOGS = ("*.meta.json", "sessions-index.json", "tool-results/*", "data/*_input.json.gz", "data/*_output.json.gz")


def files_in(paths: Iterable[Path | str]) -> list[Path]:
    """Each once. A file that is named outright is read whatever its name."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        for file in sorted(filter(_is_wanted, path.rglob("*")), key=_originals_first) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _is_wanted(path: Path) -> bool:
    has_ending = path.name.lower().removesuffix(".gz").endswith(_ENDINGS)
    return has_ending and path.is_file() and not any(map(path.match, _BESIDE_LOGS))


def _originals_first(path: Path) -> tuple[bool, float, Path]:
    """Subagents and resumed sessions replay what an older log holds."""
    return "subagents" in path.parts, path.stat().st_mtime, path
