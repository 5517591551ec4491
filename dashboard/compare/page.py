"""Gathers what Compare shows."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from django.db.models import Min
from django.http import QueryDict

from analysis.core.blame.evidence import LINE, VARIANT
from dashboard import formats, tables
from dashboard.compare import rows
from dashboard.compare.sides import Side
from dashboard.compare.uncertainty import distance
from dashboard.controls import controls
from dashboard.links import link
from dashboard.periods import period_of
from dashboard.pickers import pickers
from dashboard.queries import Query
from dashboard.selection import choice, parse_selection
from ingest.models import Project
from ingest.records import HOUR, to_datetime

_MIXES = ("environment", "service", "prompt", "model", "route")
_OTHER_MIX = 0.2
_OTHER_HOURS = 0.5
_OTHER_SIZE = 1.3
_OTHER_LOAD = 2


def build(project: Project, parameters: QueryDict, extent: tuple[datetime, datetime], now: datetime) -> dict[str, Any]:
    selection = parse_selection(parameters, project.zone, now)
    if not (selection.start or selection.end):
        selection = replace(selection, preset="all")
    period = period_of(selection, extent, project.zone, now)
    everything = Query(project, selection.start, selection.end).table(tables.CALLS["day"])
    tagged = everything is None or (everything["release"] != "").any()
    by = choice(parameters, "by", VARIANT, default="release" if tagged else "prompt_version")
    selection = replace(selection, filters={key: values for key, values in selection.filters.items() if key != by})
    query = selection.query(project)
    days = None if everything is None else everything.filter(query.matches, pl.col(by) != "")
    names = [] if days is None else _newest_first(query, days, by)
    b = parameters.get("b") or next(iter(names), "")
    a = parameters.get("a") or next((name for name in names if name != b), "")
    page = {
        "controls": controls(parameters, selection, period),
        "pickers": [] if everything is None else pickers(parameters, {key: everything[key].unique() for key in LINE}),
        "by": by,
        "views": [
            (f"{formats.label_name(key)}s", link(parameters, {"by": [key], "a": [], "b": []}), key == by)
            for key in VARIANT
        ],
        "names": list(dict.fromkeys(filter(None, [*names, a, b]))),
        "a": a,
        "b": b,
        "kept": [(name, value) for name, values in parameters.lists() if name not in ("a", "b") for value in values],
        "missing": [name for name in (a, b) if name and name not in names],
    }
    if days is None or a == b or a not in names or b not in names:
        return page
    one, other = (_side(query, days, by, name) for name in (a, b))
    warnings = list(_unlike(one, other))
    if by == "prompt_version" and days.filter(pl.col(by).is_in([a, b]))["prompt"].n_unique() > 1:
        warnings.insert(0, "Several prompts have versions with these names. Choose one prompt.")
    return page | {"sides": (one, other), "groups": list(rows.groups(one, other)), "warnings": warnings}


def _newest_first(query: Query, days: pl.DataFrame, by: str) -> list[str]:
    """Rulings order the names that began on one day."""
    began = dict(query.project.rulings.values(by).annotate(first=Min("at")).values_list(by, "first"))
    first_days = dict(days.group_by(by).agg(pl.col("at").min()).iter_rows())
    return sorted(first_days, key=lambda name: (first_days[name], began.get(name, 0), name), reverse=True)


def _side(query: Query, days: pl.DataFrame, by: str, name: str) -> Side:
    own = days.filter(pl.col(by) == name)["at"].sort()
    # A task can end some time after its last call on this side.
    start, end = to_datetime(own[0]), to_datetime(own[-1]) + timedelta(days=2)
    filters = {**query.filters, by: [name]}
    query = Query(query.project, max(start, query.start or start), min(end, query.end or end), filters)
    hours = query.table(tables.CALLS["hour"])
    assert hours is not None
    return Side(query, hours)


def _unlike(a: Side, b: Side) -> Iterator[str]:
    """How the two sides' traffic clearly differs."""
    for label in _MIXES:
        if (moved := distance(a.mix(pl.col(label)), b.mix(pl.col(label)))) > _OTHER_MIX:
            yield f"The mix of {label}s differs, by {formats.percent(moved, 0)} of calls."
    sizes = [side.total(*rows.INPUT) / side.total("calls") for side in (a, b)]
    if max(sizes) > _OTHER_SIZE * min(sizes):
        yield "Calls averaged {} input tokens on A and {} on B.".format(*map(formats.count, sizes))
    loads = [side.total("calls") / side.busy_hours for side in (a, b)]
    if max(loads) > _OTHER_LOAD * min(loads):
        yield "A had {} calls an hour and B had {}. Busier traffic keeps a cache warmer.".format(
            *map(formats.count, loads)
        )
    quarter_of_day = pl.col("at") // (6 * HOUR) % 4
    if distance(a.mix(quarter_of_day), b.mix(quarter_of_day)) > _OTHER_HOURS:
        yield "They ran at different times of day."
