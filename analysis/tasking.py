"""The job that adds up whole tasks, each in the block that holds its last call."""

import zlib
from collections.abc import Callable
from functools import partial

import polars as pl

from analysis import chores, merging, sheets
from analysis.core import task_costs
from analysis.models import TaskLink
from ingest import blocks, database
from ingest.models import Batch, Project, Step, TaskEnd
from ingest.spans import Span

_LINKS = TaskLink._meta.db_table
_ROLLUPS = {
    "task_hours": partial(task_costs.roll_up, grain="hour"),
    "task_spread": partial(task_costs.spread, grain="day"),
}


def note_parts(project: Project, span: Span, changed: pl.DataFrame) -> None:
    """Link tasks to the block in which their parts changed, and book every block that shares one of them."""
    links = changed.select("task", "first_at").unique()
    rows = links.select(pl.lit(project.pk).alias("project"), database.hashes64(links["task"]).alias("task"), "first_at")
    if not links.is_empty():
        database.insert(_LINKS, {"project_id": int, "task": int, "at": int}, rows.sort("task", "first_at"))
    chores.book(project, Step.TASKS, [span, *_blocks_holding(project, links["task"])])


def note_ends(project: Project, batch: Batch) -> None:
    ends = pl.read_ndjson(zlib.decompress(batch.lines), schema={"task": pl.String})
    chores.book(project, Step.TASKS, _blocks_holding(project, ends["task"]))


def run(project: Project, report: Callable[[int, int], None]) -> None:
    touched = []
    for span in chores.blocks_due(project, Step.TASKS, report):
        touched.append(span)
        if span.end > project.retired_until:
            sheets.despite_jobs(partial(_add_up, project, span))
    merging.run(project, Step.TASKS, dict.fromkeys(_ROLLUPS, pl.DataFrame.rechunk), touched)


def _add_up(project: Project, span: Span) -> None:
    own = sheets.read(project, "task_parts", span)
    if own is None:
        return  # It has yet to be digested, which books it again.
    names = own.select("task").unique()
    others = {
        entry
        for other in _blocks_holding(project, names["task"])
        for entry in sheets.listing(project, "task_parts", other)
    }
    elsewhere = sheets.load(entry for entry in others if entry.end <= span.start or entry.start >= span.end)
    parts = pl.concat([own, *(each.join(names, on="task", how="semi") for each in elsewhere)])
    tasks = task_costs.whole(parts, _ends(project, names["task"])).filter(pl.col("at").is_between(*span, closed="left"))
    rolled = {name: make(tasks, zone=project.time_zone) for name, make in _ROLLUPS.items()}
    packed = sheets.pack(project, span, {"tasks": tasks, **rolled})
    with database.writing():
        sheets.replace(project, span, packed)


def _blocks_holding(project: Project, tasks: pl.Series) -> list[Span]:
    if tasks.is_empty():
        return []
    source, document = database.given({"task": int}, database.hashes64(tasks).sort().to_frame())
    rows = database.select(['"at"'], f"{_LINKS} WHERE project_id = %s AND task IN {source}", [project.pk, document])
    times = pl.DataFrame({"at": [at for (at,) in rows]}, schema={"at": pl.Int64})
    return [span for span, _ in blocks.route(project, times)]


def _ends(project: Project, tasks: pl.Series) -> pl.DataFrame:
    source, document = database.given({"task": str}, [(task,) for task in tasks])
    where = f"{TaskEnd._meta.db_table} WHERE project_id = %s AND task IN {source}"
    rows = database.select(["task", "outcome", '"at"'], where, [project.pk, document])
    return pl.DataFrame(rows, schema={"task": pl.String, "outcome": pl.String, "outcome_at": pl.Int64}, orient="row")
