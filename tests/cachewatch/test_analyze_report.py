from datetime import UTC, datetime

import pytest
from rich.console import Console

from cachewatch.cli import analyze_report
from cachewatch.cli.loading import Tally
from ingest.files import FileRejection

START, END = datetime(2026, 10, 5, 9, tzinfo=UTC), datetime(2026, 10, 7, tzinfo=UTC)
FINDING = {
    **dict.fromkeys(("ended_at", "fixed_by", "expected", "environment", "service")),
    **{"status": "open", "prompt": "chat", "deploy": "r2", "release": "r2", "cause": "caching_off"},
    **{"started_at": START, "last_seen_at": END, "hit_rate_before": 0.9, "hit_rate_after": 0.0},
    **{"extra_cost_usd": 412.0, "extra_cost_per_day_usd": 190.0, "explanation": "Nothing is written. " * 9},
}
TOTALS = {
    **dict.fromkeys(("cost_usd", "savings_usd", "cost_without_cache_usd", "waste_usd", "invalidation_rate")),
    **{"calls": 3, "unpriced_calls": 3, "tasks_completed": 0, "hit_rate": 0.5, "verdicts": {"hit": 3}},
    "tokens": {"uncached": 5, "output": 1},
}


@pytest.mark.parametrize("width", [80, 120])
def test_the_finding_leads_and_nothing_is_cut_or_shown_as_zero(monkeypatch, capsys, width):
    monkeypatch.setattr(analyze_report, "out", Console(width=width, markup=False))
    groups = [TOTALS | {"labels": {"prompt": "p" * 150, "model": "m"}}]
    faults = [FileRejection("a.csv", line, "", f"uncached is '{line}x'.", "file") for line in (2, 3)]
    result = {"findings": [FINDING], "totals": TOTALS, "groups": groups, "advice": []}
    analyze_report.show(result, Tally(3, 0, 2, faults), (START, END), UTC)
    printed = capsys.readouterr().out
    parts = [
        "Release r2 broke",
        "Caching is off",
        "$412 so far",
        "no known price",
        "By prompt",
        "a.csv:2 and 1 like it",
    ]
    assert sorted(parts, key=printed.index) == parts
    assert max(map(len, printed.splitlines())) <= width and "…" not in printed and "$0" not in printed
