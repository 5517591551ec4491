"""Files to figures: the steps that `import` and `analyze` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import click

from analysis.pipeline import catch_up
from cachewatch.cli import terminal
from ingest import files, rejections
from ingest.models import Project
from ingest.store import Parcel, store_parcels

REJECTIONS_KEPT = 10_000
REJECTIONS_SHOWN = 10
_PARCELS_AT_ONCE = 12


@dataclass
class Tally:
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    rejections: list[files.FileRejection] = field(default_factory=list)


def load(project: Project, paths: Sequence[Path], conventions: Mapping[str, str]) -> Tally:
    tally = Tally()
    done, total = 0, files.total_bytes(paths)
    with terminal.progress() as show:

        def on_bytes(count: int) -> None:
            nonlocal done
            done += count
            show("reading", done, total)

        chunks = files.read(paths, project.zone, on_bytes, files.Conventions(**conventions), project.horizon)
        parcels = (_sorted_out(project, chunk, tally) for chunk in chunks)
        while some := list(islice(parcels, _PARCELS_AT_ONCE)):
            receipt = store_parcels(project, some)
            tally.accepted += receipt.accepted
            tally.duplicates += receipt.duplicates
        catch_up(project, on_progress=show)
    return tally


def _sorted_out(project: Project, chunk: files.Chunk, tally: Tally) -> Parcel:
    for source in {each.source for each in chunk.rejected}:
        rejections.note(project, source, [each for each in chunk.rejected if each.source == source])
    tally.rejected += len(chunk.rejected)
    tally.rejections += chunk.rejected[: REJECTIONS_KEPT - len(tally.rejections)]
    return Parcel(project, chunk.records)


def report_problems(tally: Tally) -> None:
    """Name the first rejections on stderr, and fail if nothing at all was read."""
    for rejection in tally.rejections[:REJECTIONS_SHOWN]:
        click.echo(terminal.printable(f"{rejection.place}: {rejection.message}"), err=True)
    if tally.rejected > REJECTIONS_SHOWN:
        click.echo(f"... and {tally.rejected - REJECTIONS_SHOWN:,} more rejected.", err=True)
    if not tally.accepted + tally.duplicates:
        raise click.ClickException("No records could be read.")
