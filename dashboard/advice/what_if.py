"""The what-if table: a row for each prompt and model, and a column for each policy."""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from analysis.core.advice.advise import Advice
from dashboard.advice.rows import Row, money_range, subject
from dashboard.formats import MINUS, pause
from ingest.records import SECOND

POLICIES = {"off": "Caching off", "short": "Short lifetime", "long": "Long lifetime", "keepalive": "Keep-alive"}
_ADOPTS = {"turn_off": "off", "use_short_ttl": "short", "use_long_ttl": "long", "keep_alive": "keepalive"}


def by_subject(found: Advice, broken: Set[tuple[str, str]]) -> list[dict[str, Any]]:
    """Costliest first. A policy that the model does not offer has None for a cell.

    `broken` holds the environment and prompt of each finding in the range.
    """
    groups: dict[tuple[str | None, ...], dict[str, Row]] = defaultdict(dict)
    for row in found.what_if:
        groups[subject(row)][row["policy"]] = row
    changed = {subject(row) for row in found.realised}
    adopted = {subject(row): _ADOPTS[row["action"]] for row in reversed(found.realised) if row["action"] in _ADOPTS}
    table = []
    for key, policies in groups.items():
        cells = {policy: _cell(row, adopted.get(key)) for policy, row in policies.items()}
        off = policies["off"]
        table.append(
            {
                **off,
                "has_changed": key in changed,
                "has_finding": (off["environment"] or "", off["prompt"] or "") in broken,
                "cells": [(title, cells.get(policy)) for policy, title in POLICIES.items()],
            }
        )
    return sorted(table, key=lambda row: -row["actual_input_cost_usd"])


def _cell(row: Row, adopted: str | None) -> dict[str, Any]:
    """The replay's policy in force is that of most calls. One adopted since is the one in force now."""
    cost, actual = row["input_cost_usd"], row["actual_input_cost_usd"]
    change = round(cost / actual - 1, 2) if cost is not None and actual else None
    pings = [pause(row[key] * SECOND) for key in ("ping_interval_s", "ping_cut_off_s") if row[key] is not None]
    return {
        **row,
        "in_force": row["policy"] == adopted if adopted else row["in_force"],
        "is_former": row["in_force"] and adopted not in (None, row["policy"]),
        "change": "" if change is None else f"{change:+.0%}".replace("-", MINUS) if change else "0%",
        "range": money_range(row["input_cost_low_usd"], row["input_cost_high_usd"]),
        "pings": "every {}, for {}".format(*pings) if pings else "",
    }
