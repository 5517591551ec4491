"""The what-if table: a row for each prompt and model, and a column for each policy."""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from analysis.core.advice.advise import Advice
from dashboard.advice.rows import Row, money_range, subject
from dashboard.formats import MINUS, pause
from ingest.records import SECOND

POLICIES = {"off": "Caching off", "short": "Short lifetime", "long": "Long lifetime", "keepalive": "Keep-alive"}


def by_subject(found: Advice, broken: Set[tuple[str, str]]) -> list[dict[str, Any]]:
    """Costliest first. A policy that the model does not offer has None for a cell.

    `broken` holds the environment and prompt of each finding in the range.
    """
    groups: dict[tuple[str | None, ...], dict[str, Row]] = defaultdict(dict)
    for row in found.what_if:
        groups[subject(row)][row["policy"]] = row
    changed = {subject(row) for row in found.realised}
    table = []
    for key, policies in groups.items():
        cells = {policy: _cell(row) for policy, row in policies.items()}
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


def _cell(row: Row) -> dict[str, Any]:
    cost, actual = row["input_cost_usd"], row["actual_input_cost_usd"]
    change = round(cost / actual - 1, 2) if cost is not None and actual else None
    pings = [pause(row[key] * SECOND) for key in ("ping_interval_s", "ping_cut_off_s") if row[key] is not None]
    return {
        **row,
        "change": "" if change is None else f"{change:+.0%}".replace("-", MINUS) if change else "0%",
        "range": money_range(row["input_cost_low_usd"], row["input_cost_high_usd"]),
        "pings": "every {}, for {}".format(*pings) if pings else "",
    }
