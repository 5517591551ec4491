"""Short ways to put records through the real write path and analysis."""

import uuid
from datetime import UTC, datetime, timedelta

import polars as pl

from analysis import pipeline, sheets
from dashboard.queries import Query
from ingest.models import Project
from ingest.parse import Parser
from ingest.spans import ALWAYS
from ingest.store import store

START = datetime(2026, 11, 3, 10, tzinfo=UTC)


def moment(seconds):
    return START + timedelta(seconds=seconds)


def call(seconds=0, *, read=0, write=0, long=0, uncached=0, output=0, **fields):
    tokens = {
        "uncached": uncached,
        "cache_read": read,
        "cache_write": write,
        "cache_write_long": long,
        "output": output,
    }
    counts = {} if "usage" in fields else {"tokens": tokens}
    return {"timestamp": moment(seconds).isoformat(), "model": "claude-sonnet-4-6", "prompt": "p", **counts, **fields}


def new_project(**fields):
    name = uuid.uuid4().hex
    return Project.objects.create(name=name, slug=name, **fields)


def post(project, records):
    parser = Parser(project.zone, "api")
    return store(project, [record for values in records for record in parser.from_values(values)])


def feed(project, records):
    post(project, records)
    pipeline.catch_up(project)
    return Query(project)


def judged(project):
    return sheets.read(project, "calls", ALWAYS).with_columns(pl.col("verdict").cast(pl.String))


def verdicts(project, records):
    feed(project, records)
    return judged(project)["verdict"].to_list()


def comparable_findings(project):
    """Without ids, which depend on what was first seen, and without the last digits of sums of floats."""
    return [
        {name: round(value, 6) if isinstance(value, float) else value for name, value in found.items() if name != "id"}
        for found in Query(project).findings()
    ]
