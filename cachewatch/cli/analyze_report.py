"""What `analyze` prints for a person: findings first, then the figures, the groups, advice and what was left out."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from io import TextIOWrapper
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cachewatch.cli.loading import Tally
from cachewatch.cli.terminal import out, printable, table
from dashboard import wording
from dashboard.formats import count, day, label_name, money, percent
from ingest.files import FileRejection

Figures = Mapping[str, Any]
GROUPS_SHOWN = 20
ADVICE_SHOWN = 5
REASONS_SHOWN = 8
_PROSE_WIDTH = 96
_WIDE = 110
_BAR = 20


def show(result: Figures, tally: Tally, extent: tuple[datetime, datetime] | None, zone: tzinfo) -> None:
    if isinstance(out.file, TextIOWrapper):
        out.file.reconfigure(errors="replace")
    totals = result["totals"]
    # Whether a fault is ongoing is judged on the files' last day, however old they are.
    last = extent[1] if extent else datetime.now(UTC)
    for finding in result["findings"]:
        _show_finding(wording.describe(finding, zone, last))
    if not result["findings"]:
        _heading(_all_clear(totals))
    if extent:
        days = " to ".join(dict.fromkeys(day(moment, zone) for moment in extent))
        _heading(f"{_counted(totals['calls'], 'call')}, {days} ({zone})")
        _show_totals(totals)
        _show_verdicts(totals)
    if result["groups"]:
        _show_groups(result["groups"])
    for row in result["advice"][:ADVICE_SHOWN]:
        _show_advice(row)
    if tally.rejected:
        _show_rejections(tally)
    out.print()


def _all_clear(totals: Figures) -> str:
    if not totals["calls"]:
        return "The files hold no calls."
    if totals["hit_rate"] is None:
        return "No call has cache counters, so caching cannot be judged."
    return "No break in caching was found."


def _show_finding(finding: Figures) -> None:
    _heading(finding["headline"], "bold red" if finding["is_running"] else "bold yellow")
    place = ", ".join(filter(None, (finding["environment"], finding["service"])))
    rows = [
        ("Cause", f"{finding['cause_title']}. {finding['explanation']}"),
        ("Effect", finding["effect"]),
        ("Where", place),
    ]
    _show_rows(rows)


def _show_advice(row: Figures) -> None:
    _heading(f"{wording.advice_title(row)}: about {money(row['saving_per_month_usd'])} a month", "bold green")
    place = ", ".join(filter(None, (row["environment"], row["model"])))
    _show_rows([("Why", row["explanation"]), ("Change", row["change"]), ("Note", row["caveat"]), ("Where", place)])


def _show_rows(rows: Sequence[tuple[str, str]]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, words in rows:
        if words:
            grid.add_row(name, Text(printable(words)))
    _indented(grid, _PROSE_WIDTH)


def _show_totals(totals: Figures) -> None:
    tokens, unpriced = totals["tokens"], totals["unpriced_calls"]
    unreported = (totals["verdicts"] or {}).get("unreported")
    inputs = sum(tokens.values()) - tokens["output"]
    costs = [
        f"leaves out {_counted(unpriced, 'call')} with no known price" if unpriced else "",
        f"prices {_counted(unreported, 'call')} without cache counters as uncached" if unreported else "",
    ]
    without = totals["cost_without_cache_usd"]
    rows = [
        ("Cost", money(totals["cost_usd"]), "; ".join(filter(None, costs))),
        (
            "Saved by caching",
            money(totals["savings_usd"]),
            f"against {money(without)} with no cache" if without else "",
        ),
        ("Hit rate", percent(totals["hit_rate"]), "of input tokens were read from the cache"),
        ("Invalidation rate", percent(totals["invalidation_rate"]), "of calls that should have been warm were not"),
        ("Input tokens", count(inputs), f"and {count(tokens['output'])} of output"),
    ]
    if done := totals["tasks_completed"]:
        rows.append(("Per completed task", money(totals["cost_per_completed_task_usd"]), f"{done:,} completed"))
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(justify="right", style="bold", no_wrap=True)
    grid.add_column(style="dim")
    for row in rows:
        grid.add_row(*row)
    _indented(grid)


def _show_verdicts(totals: Figures) -> None:
    verdicts, waste = totals["verdicts"] or {}, totals["waste_usd"] or {}
    grid = table(("Verdict", "Calls", "Share", "Waste"), [], figures=3)
    grid.add_column("")
    if is_wide := out.width >= _WIDE:
        grid.add_column("", style="dim")
    for verdict, (name, meaning) in wording.VERDICTS.items():
        if calls := verdicts.get(verdict):
            share = calls / sum(verdicts.values())
            wasted = money(waste[verdict]) if waste.get(verdict) else ""
            bar = ("#" if out.options.ascii_only else "\N{BLACK SQUARE}") * round(share * _BAR)
            grid.add_row(name, f"{calls:,}", percent(share), wasted, bar, *[meaning][:is_wide])
    if grid.row_count:
        _heading("What the cache did")
        _indented(grid)


def _show_groups(groups: Sequence[Figures]) -> None:
    labels = list(groups[0]["labels"])
    labels = [label for label in labels if any(group["labels"][label] for group in groups)] or labels
    figures = [("Calls", "calls", count), ("Hit rate", "hit_rate", percent), ("Cost", "cost_usd", money)]
    if out.width >= _WIDE or len(labels) == 1:
        figures.insert(2, ("Invalidated", "invalidation_rate", percent))
        figures.append(("Saved", "savings_usd", money))
    rows = [
        (*(group["labels"][label] or "(none)" for label in labels), *(shown(group[key]) for _, key, shown in figures))
        for group in groups[:GROUPS_SHOWN]
    ]
    grid = table((*map(label_name, labels), *(name for name, _, _ in figures)), rows, figures=len(figures))
    for column in grid.columns[len(labels) :]:
        column.no_wrap = True
    _heading(f"By {' and '.join(map(label_name, labels)).lower()}")
    _indented(grid)
    if len(groups) > GROUPS_SHOWN:
        _indented(Text(f"and {_counted(len(groups) - GROUPS_SHOWN, 'cheaper group')}, which --json lists", "dim"))


def _show_rejections(tally: Tally) -> None:
    alike: dict[str, list[FileRejection]] = {}
    for rejection in tally.rejections:
        alike.setdefault(re.sub(r"'.*'|\d[\d,.]*", "", rejection.message), []).append(rejection)
    _heading(f"{_counted(tally.rejected, 'record')} rejected, and left out of these figures", "bold yellow")
    shown = list(alike.values())[:REASONS_SHOWN]
    for first, *others in shown:
        more = f" and {len(others):,} like it" if others else ""
        out.print(f"  {printable(first.place)}{more}", style="dim", soft_wrap=True)
        _indented(Padding(Text(printable(first.message)), (0, 0, 0, 2), expand=False), _PROSE_WIDTH)
    if rest := tally.rejected - sum(map(len, shown)):
        _indented(Text(f"and {rest:,} more", "dim"))


def _heading(words: str, style: str = "bold") -> None:
    out.print()
    out.print(Text(printable(words), style), width=min(out.width, _PROSE_WIDTH))


def _indented(part: RenderableType, width: int | None = None) -> None:
    out.print(Padding(part, (0, 0, 0, 2), expand=False), width=min(out.width, width or out.width))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
