"""Feeds a project as if by one of the ways in."""

from analysis import pipeline
from ingest.parse import Parser
from ingest.store import store


def send(project, source, records, *, analyse=True):
    parser = Parser(project.zone, source)
    receipt = store(project, [record for values in records for record in parser.from_values(values)])
    if analyse:
        pipeline.catch_up(project)
    return receipt
