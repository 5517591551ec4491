"""Counts refused records by source, field and reason. What a sender wrote is not kept."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Protocol

from django.utils import timezone

from ingest import database
from ingest.models import Project, Refusal
from ingest.records import to_micros

MAX_ROWS = 100
MAX_REASON = 200
# A reason that stays away this long is off the page, and starts again from nothing.
LATELY = timedelta(days=7)

_COLUMNS = {"project_id": int, "source": str, "field": str, "reason": str, "count": int, "first": int, "last": int}
_TABLE = Refusal._meta.db_table
_ADD = f'(project_id, source, field, reason) DO UPDATE SET "count" = {_TABLE}."count" + excluded."count", '
_ADD += '"last" = excluded."last"'
# From the first quotation mark to the last, since the quoted text may hold marks of its own or be cut short.
_QUOTED = re.compile(r"""(?:["“]|(?<!\w)['\u2018])(?:.*["”'\u2019](?!\w)|.*)""", re.DOTALL)
_PLACE = re.compile(r" (?:at|on) (?:character|line|byte|position) [\d,]*\d| \(byte \d+\)|\[\d+\]")
# A number is the sender's unless it is a limit, an example or a lone digit.
_NUMBER = r"(?<!limit of )(?<! to )(?<! as )(?<!RFC )(?<![\w:,./-])\d[\w:.,+-]*\w"
_VALUE = re.compile(_NUMBER + r"|\S{60,}|[\x00-\x1f\ud800-\udfff]")

logger = logging.getLogger(__name__)


class Rejected(Protocol):
    @property
    def field(self) -> str: ...
    @property
    def message(self) -> str: ...


def note(project: Project, source: str, rejections: Iterable[Rejected]) -> None:
    """Never raises: the records beside these were stored, and their sender must hear so."""
    try:
        counts: Counter[tuple[str, str]] = Counter()
        for (field, message), count in Counter((each.field, each.message) for each in rejections).items():
            counts[_without_values(field), _without_values(message)] += count
        if counts:
            _add(project, source, counts)
    except Exception:
        logger.exception("Rejected records could not be counted.")


def lately(project: Project) -> list[Refusal]:
    return list(project.refusals.filter(last__gte=to_micros(timezone.now() - LATELY)).order_by("-last", "-count"))


def _without_values(text: str) -> str:
    text = _PLACE.sub("", _QUOTED.sub("…", text[: 2 * MAX_REASON]))
    return _VALUE.sub("…", text)[:MAX_REASON]


def _add(project: Project, source: str, counts: Counter[tuple[str, str]]) -> None:
    now = timezone.now()
    at = to_micros(now)
    # In key order, so that two writers cannot deadlock.
    rows = sorted((project.pk, source, *key, count, at, at) for key, count in counts.most_common(MAX_ROWS // 4))
    with database.writing():
        project.refusals.filter(last__lt=to_micros(now - LATELY)).delete()
        database.insert(_TABLE, _COLUMNS, rows, _ADD)
    if surplus := list(project.refusals.order_by("-last", "-count").values_list("pk", flat=True)[MAX_ROWS:]):
        with database.writing():
            Refusal.objects.filter(pk__in=surplus).delete()
