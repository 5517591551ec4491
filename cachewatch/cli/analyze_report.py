"""What `analyze` prints for a person: findings first, then the figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from cachewatch.cli.terminal import out, printable, table

Figures = Mapping[str, Any]
GROUPS_SHOWN = 30
UNKNOWN = "unknown"


def show(result: Figures) -> None:
    for finding in result["findings"]:
        heading = f"{finding['kind'].capitalize()} in {finding['prompt'] or 'calls with no prompt'}"
        out.print(printable(f"{heading} ({finding['status']})"), style="bold red")
        out.print(printable(finding["explanation"]), end="\n\n")
    if not result["findings"]:
        out.print("No break in caching was found.", style="bold", end="\n\n")
    _show_totals(result["totals"])
    if result["groups"]:
        _show_groups(result["groups"])


def _show_totals(totals: Figures) -> None:
    rows = [
        ("Calls", f"{totals['calls']:,}"),
        ("Hit rate", _percent(totals["hit_rate"])),
        ("Invalidation rate", _percent(totals["invalidation_rate"])),
        ("Cost", _dollars(totals["cost_usd"])),
        ("Saved by caching", _dollars(totals["savings_usd"])),
    ]
    if totals["unpriced_calls"]:
        rows.append(("Calls with no known price", f"{totals['unpriced_calls']:,}"))
    if totals["tasks_completed"]:
        rows.append(("Tasks completed", f"{totals['tasks_completed']:,}"))
        rows.append(("Cost per completed task", _dollars(totals["cost_per_completed_task_usd"])))
    out.print(table(("Figure", "Total"), rows, figures=1), "")
    waste = totals["waste_usd"] or {}
    verdicts = [
        (verdict.replace("_", " "), f"{calls:,}", _dollars(waste[verdict]) if verdict in waste else "")
        for verdict, calls in (totals["verdicts"] or {}).items()
        if calls
    ]
    if verdicts:
        out.print(table(("Verdict", "Calls", "Waste"), verdicts, figures=2), "")


def _show_groups(groups: Sequence[Figures]) -> None:
    dearest = sorted(groups, key=lambda group: -(group["cost_usd"] or 0))[:GROUPS_SHOWN]
    rows = [
        (
            *(value or "(none)" for value in group["labels"].values()),
            f"{group['calls']:,}",
            _percent(group["hit_rate"]),
            _dollars(group["cost_usd"]),
            _dollars(group["savings_usd"]),
        )
        for group in dearest
    ]
    labels = [label.replace("_", " ").capitalize() for label in groups[0]["labels"]]
    out.print(table((*labels, "Calls", "Hit rate", "Cost", "Saved"), rows, figures=4))
    if len(groups) > GROUPS_SHOWN:
        out.print(f"... and {len(groups) - GROUPS_SHOWN:,} cheaper groups, which --json lists.")


def _percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def _dollars(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{4 if 0 < abs(amount) < 0.1 else 2}f}"
