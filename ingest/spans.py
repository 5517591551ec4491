"""How time is cut into blocks."""

from typing import NamedTuple

from ingest.records import DAY

PERIOD = 3 * DAY


class Span(NamedTuple):
    start: int
    end: int  # excluded

    def halves(self) -> tuple["Span", "Span"]:
        middle = (self.start + self.end) // 2
        return Span(self.start, middle), Span(middle, self.end)


ALWAYS = Span(0, 2**62)


def period_of(at: int) -> Span:
    start = at - at % PERIOD
    return Span(start, start + PERIOD)
