"""Any page's tables as CSV, at the page's own URL with `?csv=TABLE`, so that its range and filters carry over."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from math import isfinite
from typing import Any, NamedTuple
from unicodedata import normalize

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from dashboard.selection import BadParameter
from ingest.models import Project

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
_FORMULA_STARTS = ("=", "+", "-", "@")


class Table(NamedTuple):
    """`columns` are the headings and the rows' keys. Other keys are left out, and a missing one is empty."""

    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]


Tables = Mapping[str, Callable[[], Table]]


def download(request: HttpRequest, project: Project, tables: Tables) -> HttpResponse | None:
    """The table that the request asks for, or None if it asks for the page."""
    name = request.GET.get("csv")
    if name is None:
        return None
    if name not in tables:
        raise BadParameter("csv", f"Choose one of {', '.join(tables)}.")
    table = tables[name]()
    response = HttpResponse(_BYTE_ORDER_MARK, content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = str(content_disposition_header(True, f"{project.slug}-{name}.csv"))
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(table.columns)
    writer.writerows([cell(row.get(column), project.zone) for column in table.columns] for row in table.rows)
    return response


def page_or_download(
    request: HttpRequest, project: Project, template: str, page: Mapping[str, Any], tables: Tables
) -> HttpResponse:
    return download(request, project, tables) or render(request, template, {"project": project, **page})


def cell(value: Any, zone: tzinfo) -> "str | int | _Plain":
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int():
            return value
        case float() | Decimal():
            return _Plain(f"{value:.12g}") if isfinite(value) else ""
        case datetime():
            return value.astimezone(zone).isoformat(" ", "seconds")
        case list() | tuple():
            return _inert(" ".join(map(str, value)))
    return _inert(str(value))


class _Plain(Decimal):
    """A number written with no exponent."""

    def __str__(self) -> str:
        return f"{self:f}"


def _inert(text: str) -> str:
    """An apostrophe makes a spreadsheet take as text what it would run."""
    # Some spreadsheets take the full-width signs too.
    is_live = normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS) or text.lstrip(" ").startswith(("\t", "\r"))
    return f"'{text}" if is_live else text
