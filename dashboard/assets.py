"""Serves plotly.js from the installed plotly package, so the figures and the script that draws them match."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from django.contrib.staticfiles.finders import BaseFinder
from django.core.files.storage import FileSystemStorage

SCRIPT = "plotly.min.js"
FOLDER = Path(str(distribution("plotly").locate_file("plotly/package_data")))


class PlotlyFinder(BaseFinder):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.storage = FileSystemStorage(FOLDER)

    def check(self, **kwargs: Any) -> list[Any]:
        return []

    def find(self, path: str, find_all: bool = False, **kwargs: Any) -> Any:
        if path != SCRIPT:
            return []
        return [str(FOLDER / SCRIPT)] if find_all else str(FOLDER / SCRIPT)

    def list(self, ignore_patterns: Any) -> Iterator[tuple[str, FileSystemStorage]]:
        yield SCRIPT, self.storage


@cache
def inline_style_ids() -> tuple[str, ...]:
    """plotly.js adds inline styles for its maps, which the content security policy refuses, unless these ids exist."""
    return tuple(re.findall(r'getElementById\("([0-9a-f]{64})"\)', (FOLDER / SCRIPT).read_text(encoding="utf-8")))
