"""Newer list prices, fetched only if the operator asks and shared between processes through the database."""

import logging
import zlib
from datetime import date, timedelta
from functools import lru_cache
from urllib.request import urlopen

import polars as pl
from django.conf import settings
from django.utils import timezone

from analysis import chores, sheets
from analysis.core import catalog
from analysis.models import PriceTable
from ingest import database
from ingest.models import Project, Step
from ingest.spans import ALWAYS, Span

logger = logging.getLogger(__name__)

_EVERY = timedelta(hours=24)
_MAX_BYTES = 20 * 2**20


def table_date() -> date:
    current = _current()
    return current.fetched_at.date() if current else catalog.BUNDLED_ON


def use_current() -> None:
    current = _current()
    catalog.use(_snapshot(current.pk, current.checksum) if current else None)


def update_if_due() -> None:
    current = _current()
    if not settings.PRICES_URL or (current and timezone.now() - current.fetched_at < _EVERY):
        return
    try:
        with urlopen(settings.PRICES_URL, timeout=30) as response:
            document = response.read(_MAX_BYTES)
        new = catalog.parse(document)
    except (OSError, ValueError) as error:
        logger.warning("The price table was not updated: %s", str(error).partition("\n")[0])
        return
    old = _snapshot(current.pk, current.checksum) if current else catalog.bundled()
    repriced = {project: _spans_repriced(project, old, new) for project in Project.objects.all()}
    with database.writing():
        PriceTable.objects.all().delete()
        PriceTable.objects.create(
            fetched_at=timezone.now(), checksum=zlib.crc32(document), document=zlib.compress(document)
        )
        for project, spans in repriced.items():
            chores.book(project, Step.DIGEST, spans)


def _current() -> PriceTable | None:
    """A fetched table gives way to a newer one that came with an upgrade."""
    return PriceTable.objects.filter(fetched_at__date__gte=catalog.BUNDLED_ON).defer("document").last()


@lru_cache(maxsize=1)
def _snapshot(pk: int, checksum: int) -> catalog.Table:
    return catalog.parse(zlib.decompress(PriceTable.objects.get(pk=pk).document))


def _spans_repriced(project: Project, old: catalog.Table, new: catalog.Table) -> list[Span]:
    if project.price_rules.filter(kind="alias").exists():
        return [ALWAYS]
    days = sheets.despite_jobs(lambda: sheets.read(project, "days", ALWAYS))
    used = [] if days is None else days.group_by("provider", "model").agg(pl.col("at").min()).rows()
    return [Span(first, ALWAYS.end) for provider, model, first in used if catalog.differ(old, new, provider, model)]
