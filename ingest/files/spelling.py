"""Numbers and dates as spreadsheets and people write them. What could mean two things is refused, not guessed."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil import parser as dates

from ingest.errors import Invalid

_PLAIN_NUMBER = re.compile(r"\d+(\.\d+)?([eE][-+]?\d+)?")
_NUMBERS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?([eE][-+]?\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}
_DECORATION = re.compile(r"^(\$|USD) ?| ?(\$|USD|ms|tokens?)$|(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3})")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b")
_SERIAL_ZERO = datetime.fromisoformat("1899-12-30")
_UNLIKE_DAYS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))


@dataclass(frozen=True)
class Conventions:
    """How to read a table where it leaves room for doubt. Empty is not settled."""

    date_order: str = ""  # "dmy" or "mdy"
    decimal_mark: str = ""  # "." or ","
    input_tokens: str = ""  # "with-cache" or "without-cache"


def number(column: str, cell: str, mark: str, *, whole: bool) -> float:
    if cell.isascii() and cell.isdigit() and len(cell) < 20:
        return int(cell)
    readings = _readings(cell)
    values = {readings[mark]} if mark in readings else set(readings.values())
    if not mark and len(values) > 1:
        # Nobody writes a count to three places after a comma, and a point in an amount is the usual mark.
        if whole == ("," in cell):
            values = {readings["."]}
        else:
            either = " or ".join(f"{value:g}" for value in sorted(values))
            raise Invalid(
                column, f"is {_shown(cell)}, which may be {either}; give --decimal-mark . or --decimal-mark ,"
            )
    if not values or (whole and not min(values).is_integer()):
        raise Invalid(column, f"must be a {'whole ' if whole else ''}number, 0 or more, not {_shown(cell)}")
    return int(values.pop()) if whole else values.pop()


def mark_shown_by(cell: str) -> str:
    readings = _readings(cell)
    return next(iter(readings)) if len(readings) == 1 else ""


def order_shown_by(cell: str) -> str:
    if not (found := _DAY_AND_MONTH.match(cell)):
        return ""
    return "mdy" if int(found[3]) > 12 else "dmy" if int(found[1]) > 12 or found[2] == "." else ""


def moment(cell: str, order: str) -> str:
    """In a form that a record's `timestamp` takes."""
    if _PLAIN_NUMBER.fullmatch(numeral := cell.replace(",", ".")):
        if "e" in numeral.lower() and len(numeral) < 14:
            raise Invalid("timestamp", f"is {_shown(cell)}, which a spreadsheet has rounded; save it with all digits")
        is_serial = 40_000 < float(numeral) < 100_000
        return (_SERIAL_ZERO + timedelta(days=float(numeral))).isoformat() if is_serial else numeral
    with suppress(ValueError):
        return datetime.fromisoformat(cell).isoformat()
    if found := _DAY_AND_MONTH.match(cell):
        shown = order_shown_by(cell)
        if not (order or shown or int(found[1]) == int(found[3])):
            problem = "which may have the day or the month first; give --date-order dmy or --date-order mdy"
            raise Invalid("timestamp", f"is {_shown(cell)}, {problem}")
        day, month = (found[1], found[3]) if (order or shown) == "dmy" else (found[3], found[1])
        if int(month) > 12:
            raise Invalid("timestamp", f"is {_shown(cell)}, which is no date in the order {order or shown}")
        spelled = f"{found[4] if len(found[4]) == 4 else '20' + found[4]}-{month}-{day}{cell[found.end() :]}"
    else:
        spelled = cell
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    spelled = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", unicodedata.normalize("NFKC", spelled))
    with suppress(ValueError, OverflowError):
        one, other = (dates.parse(spelled, default=day, tzinfos=_offset) for day in _UNLIKE_DAYS)
        if one == other:  # so nothing came from the default
            return one.isoformat()
    raise Invalid("timestamp", f"is {_shown(cell)}; write it as 2026-12-07T09:30:00Z")


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError("Several zones share each abbreviation.")
    return seconds


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", cell))
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if pattern.fullmatch(bare):
            with suppress(ValueError):
                readings[mark] = float(bare.replace("," if mark == "." else ".", "").replace(mark, "."))
    return readings


def _shown(cell: str) -> str:
    return ascii(cell[:40])
