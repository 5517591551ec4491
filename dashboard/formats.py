"""Numbers and times as people read them. Unknown is a dash, and nothing rounds to a false zero."""

from datetime import datetime, time, timedelta, tzinfo

UNKNOWN = "—"
MINUS = "\N{MINUS SIGN}"


def count(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return "<1" if 0 < value <= 0.5 else f"{value:,.0f}"


def money(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    sign, size = MINUS if value < 0 else "", abs(value)
    if 0 < size < 0.0001:
        return f"{sign}${size:.6f}" if size >= 0.000001 else f"{sign}<$0.000001"
    places = 0 if size >= 99.995 or size == 0 else 2 if size >= 0.0995 else 3 if size >= 0.00995 else 4
    return f"{sign}${size:,.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    if value is None:
        return UNKNOWN
    step = 10**-places
    if 0 < value * 100 < step:
        return f"<{step:.{places}f}%"
    if 100 - step < value * 100 < 100:
        return f">{100 - step:.{places}f}%"
    return f"{value:.{0 if value in (0, 1) else places}%}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return UNKNOWN
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:,.2f} s"


def pause(microseconds: int) -> str:
    seconds = microseconds / 1e6
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.2g} s" if seconds >= 0.1 else "<0.1 s"


def moment(value: datetime, zone: tzinfo) -> str:
    local = value.astimezone(zone)
    return f"{local:%a} {local.day} {local:%b, %H:%M}"


def day(value: datetime, zone: tzinfo) -> str:
    local = value.astimezone(zone)
    return f"{local.day} {local:%b %Y}"


def span(start: datetime, end: datetime, zone: tzinfo) -> str:
    if start.astimezone(zone).time() != time() or end.astimezone(zone).time() != time():
        return f"{moment(start, zone)} to {moment(end, zone)}"
    first, last = day(start, zone), day(end - timedelta.resolution, zone)
    return first if first == last else f"{first.removesuffix(last[-5:])} to {last}"


def label_name(label: str) -> str:
    return label.replace("_", " ").capitalize()
