"""The job that adds up whole tasks, each in the block that holds its last call."""

import zlib
from collections.abc import Callable, Iterable

import polars as pl

from analysis import chores, sheets
from analysis.core import task_costs
from analysis.models import TaskLink
from ingest import blocks, database
from ingest.models import Batch, Project, Step, TaskEnd
from ingest.spans import Span

_LINKS = TaskLink._meta.db_table


def note_parts(project: Project, span: Span, changed: pl.DataFrame) -> None:
    """Link tasks to the block in which their parts changed, and book every block that shares one of them."""
    links = changed.select("task", "first_at").unique()
    rows = sorted((project.pk, database.hash64(task), at) for task, at in links.iter_rows())
    if rows:
        database.insert(_LINKS, {"project_id": int, "task": int, "at": int}, rows)
    chores.book(project, Step.TASKS, [span, *_blocks_holding(project, links["task"])])


def note_ends(project: Project, batch: Batch) -> None:
    ends = pl.read_ndjson(zlib.decompress(batch.lines), schema={"task": pl.String})
    chores.book(project, Step.TASKS, _blocks_holding(project, ends["task"]))


def run(project: Project, report: Callable[[int, int], None]) -> None:
    for span in chores.blocks_due(project, Step.TASKS, report):
        if span.end <= project.retired_until:
            continue
        own = sheets.read(project, "task_parts", span)
        assert own is not None, "tasks are added up after their block is digested"
        names = own.select("task").unique()
        others = [other for other in _blocks_holding(project, names["task"]) if other != span]
        elsewhere = [
            parts.join(names, on="task", how="semi")
            for other in others
            if (parts := sheets.read(project, "task_parts", other)) is not None
        ]
        tasks = task_costs.whole(pl.concat([own, *elsewhere]), _ends(project, names["task"])).filter(
            pl.col("at") < span.end
        )
        hours = task_costs.roll_up(tasks, "hour", project.time_zone)
        prepared = sheets.pack(project, span, {"tasks": tasks, "task_hours": hours})
        with database.writing():
            sheets.replace(project, span, prepared)


def _blocks_holding(project: Project, tasks: Iterable[str]) -> list[Span]:
    keys = [(database.hash64(task),) for task in tasks]
    if not keys:
        return []
    source, document = database.given({"task": int}, keys)
    rows = database.select(['"at"'], f"{_LINKS} WHERE project_id = %s AND task IN {source}", [project.pk, document])
    times = pl.DataFrame({"at": [at for (at,) in rows]}, schema={"at": pl.Int64})
    return [span for span, _ in blocks.route(project, times)]


def _ends(project: Project, tasks: pl.Series) -> pl.DataFrame:
    source, document = database.given({"task": str}, [(task,) for task in tasks])
    where = f"{TaskEnd._meta.db_table} WHERE project_id = %s AND task IN {source}"
    rows = database.select(["task", "outcome", '"at"'], where, [project.pk, document])
    return pl.DataFrame(rows, schema={"task": pl.String, "outcome": pl.String, "outcome_at": pl.Int64}, orient="row")
