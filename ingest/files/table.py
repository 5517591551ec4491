"""CSV, with our field names or the providers'. Each row becomes the JSON of a record."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import TextIOBase
from itertools import chain, islice

from ingest.errors import Invalid
from ingest.files import spelling
from ingest.files.chunks import Entry
from ingest.files.columns import COUNTS, Column, columns_of, is_header, squash
from ingest.files.counts import usage_of
from ingest.files.spelling import Conventions
from ingest.files.values import Values, part
from ingest.limits import MAX_BYTES

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_SAMPLE_ROWS = 1_000
_AMOUNTS = frozenset({"cost_usd", "ttft_ms", "duration_ms", "cache_ttl"})
_OBJECTS = frozenset({"usage", "tokens", "fingerprint"})
_EMPTY = frozenset({"", "null", "NULL", r"\N"})
_NOT_KNOWN = frozenset({"nan", "n/a", "#n/a", "na", "none", "-"})
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)

Row = tuple[int, list[str] | Invalid]
csv.field_size_limit(MAX_BYTES)


def separator_of(head: str) -> str:
    """The one that makes a header of an early line, if any does."""
    for line in head.splitlines()[:_TITLE_LINES]:
        for separator in _SEPARATORS:
            if any(isinstance(cells, list) and is_header(cells) for _, cells in _rows([line], separator)):
                return separator
    return ""


def entries(stream: TextIOBase, separator: str, conventions: Conventions) -> Iterator[Entry]:
    rows = _rows(iter(lambda: stream.readline(MAX_BYTES), ""), separator)
    header = next((cells for _, cells in rows if isinstance(cells, list) and is_header(cells)), None)
    if header is None:
        yield 1, Invalid("", "opens a quotation that runs over the header")
        return
    sample = list(islice(rows, _SAMPLE_ROWS))
    table = _Table(header, conventions, [cells for _, cells in sample if isinstance(cells, list)])
    for number, cells in chain(sample, rows):
        try:
            if isinstance(cells, Invalid):
                raise cells
            if not table.is_furniture(cells):
                yield number, json.dumps(table.record(cells), sort_keys=True).encode()
        except Invalid as error:
            yield number, error


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    while True:
        number = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield number, Invalid("", f"is not valid CSV: {error}")
        else:
            if any(cells):
                yield number, cells


class _Table:
    def __init__(self, header: list[str], conventions: Conventions, sample: list[list[str]]) -> None:
        self._header = header
        self._columns = columns_of(header)
        self._least = 1 + max((each.position for each in self._columns if each.meaning in COUNTS), default=0)
        self._is_utc = any(squash(each.heading).endswith("utc") for each in self._columns)
        cells = [pair for row in sample for pair in self._cells(row)]
        orders = {spelling.order_shown_by(cell) for column, cell in cells if column.meaning in ("timestamp", "date")}
        marks = {spelling.mark_shown_by(cell) for column, cell in cells if column.meaning in _AMOUNTS | COUNTS}
        self._conventions = replace(
            conventions,
            date_order=conventions.date_order or _agreed(orders),
            decimal_mark=conventions.decimal_mark or _agreed(marks),
        )

    def is_furniture(self, row: list[str]) -> bool:
        """The header again, a Markdown fence, or a row of totals."""
        if row == self._header or row == ["```"]:
            return True
        if not _TOTAL.fullmatch(label := next(filter(None, row))):
            return False
        return all(cell == label for column, cell in self._cells(row) if column.meaning in ("model", "type"))

    def record(self, row: list[str]) -> Values:
        record: Values = {}
        counts: dict[str, int] = {}
        headings: dict[str, str] = {}
        mark = self._conventions.decimal_mark
        given = {column.meaning: cell for column, cell in self._cells(row)}
        is_call = given.get("type", "").lower() not in ("deploy", "task")
        if any(row[len(self._header) :]) or (is_call and len(row) < self._least):
            sizes = f"has {len(row)} cells where the header has {len(self._header)}"
            raise Invalid("", f"{sizes}; look for a missing cell, separator or quotation mark")
        for (heading, meaning, _), cell in self._cells(row):
            if meaning in COUNTS:
                count = int(spelling.number(heading, cell, mark, whole=True))
                if count > counts.get(meaning, -1):
                    counts[meaning], headings[meaning] = count, heading
            elif meaning in _AMOUNTS:
                if cell.lower() not in _NOT_KNOWN:
                    record[meaning] = spelling.number(heading, cell, mark, whole=False)
            elif meaning in _OBJECTS or (meaning in ("miss_reason", "fingerprint.messages") and cell[0] in "[{"):
                record[meaning] = _object(heading, cell)
            else:
                record[meaning] = cell
        for name in [name for name in record if name.startswith("fingerprint.")]:
            record["fingerprint"] = part(record, "fingerprint") | {name.partition(".")[2]: record.pop(name)}
        if record.pop("speed", "") == "fast":
            record["service_tier"] = "fast"
        self._add_time(record)
        if is_call and not part(record, "usage") and not part(record, "tokens"):
            is_failed = not counts and record.get("kind", "").lower() == "failed"
            record |= (
                {"tokens": {"output": 0}} if is_failed else usage_of(counts, headings, self._conventions.input_tokens)
            )
        return record

    def _add_time(self, record: Values) -> None:
        day, cell = record.pop("date", ""), record.get("timestamp", "")
        if day and (not cell or re.match(r"\d\d?:\d\d", cell)):
            cell = f"{day} {cell}".strip()
        if cell:
            moment = spelling.moment(cell, self._conventions.date_order)
            record["timestamp"] = moment + "Z" if self._is_utc and re.search(r"T[\d:.]+$", moment) else moment

    def _cells(self, row: list[str]) -> list[tuple[Column, str]]:
        width = len(row)
        return [
            (each, row[each.position])
            for each in self._columns
            if each.position < width and row[each.position] not in _EMPTY
        ]


def _agreed(shown: set[str]) -> str:
    shown = shown - {""}
    return shown.pop() if len(shown) == 1 else ""


def _object(heading: str, cell: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    raise Invalid(heading, "must hold JSON, with its names in double quotes")
