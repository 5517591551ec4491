"""Tables and progress bars. Nothing that a user wrote is read as markup or as a control sequence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table

OnProgress = Callable[[str, int, int], None]

out = Console(markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, figures: int = 0) -> Table:
    """The last `figures` columns are set flush right."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        grid.add_column(heading, justify="right" if index >= len(headings) - figures else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    return grid


@contextmanager
def progress() -> Iterator[OnProgress]:
    """Yield a function of (stage, done, total) that draws a bar per stage on stderr, if that is a terminal."""
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    stages: dict[str, TaskID] = {}
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage.capitalize())
            bars.update(stages[stage], completed=done, total=total)

        yield show
