"""Looking into JSON of a shape that nobody has checked."""

from typing import Any

from ingest.errors import Invalid
from ingest.parse import Parser
from ingest.records import HOUR, Call
from ingest.times import read_time

Values = dict[str, Any]
_LONGEST_CALL = HOUR


def part(values: Any, *path: str) -> Values:
    """The object at this path, or an empty one."""
    for name in path:
        values = values.get(name) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def first(values: Values, *names: str) -> Any:
    return next((values[name] for name in names if values.get(name) is not None), None)


def text(values: Values, name: str) -> str:
    value = values.get(name)
    return value if isinstance(value, str) else ""


def logged_at(line: Values, parser: Parser) -> int | None:
    try:
        return read_time(text(line, "timestamp"), parser.zone, parser.now)
    except Invalid:
        return None


def logged_calls(parser: Parser, values: Values, asked_at: int | None) -> list[Call]:
    """A log's line is written after the answer. The call began when its input was complete, if the log tells."""
    if not values["timestamp"]:
        raise Invalid("timestamp", "is required")
    calls = [record for record in parser.from_values(values) if isinstance(record, Call)]
    for call in calls:
        call.timed = False
        if asked_at and 0 <= call.at - asked_at <= _LONGEST_CALL:
            call.at, call.timed = asked_at, True
    return calls
