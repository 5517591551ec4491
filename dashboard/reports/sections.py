"""A report's sections, in order.

Each is a function of the scope that gives None, to be left out, or the values for its two templates:
reports/sections/NAME.html and NAME.txt. Values are dicts, lists and strings, which `letters` makes safe as text.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from dashboard import bill as bills
from dashboard import deploy_log, deploy_pages
from dashboard.advice import rows as advice_rows
from dashboard.advising import advice_for
from dashboard.findings.page import cards
from dashboard.formats import count, day, moment, money, percent
from dashboard.metrics import METRICS
from dashboard.reports.scope import Scope
from dashboard.wording import advice_title
from ingest.records import to_datetime

Section = dict[str, Any] | None
_ROWS = 5
_FINDINGS = 5
_DEPLOYS = 6
_LONGEST_NAME = 60
_TALLEST_BAR = 84  # pixels


def bill(scope: Scope) -> Section:
    explained = bills.explain(scope.query, scope.previous) if scope.sums_compare else None
    calls, cost = scope.totals["calls"], scope.totals["cost_usd"]
    return {
        "cost": money(cost) if cost is not None else "Cost unknown" if calls else "No calls",
        "calls": _counted(calls, "call") if calls else "",
        "sentence": explained.sentence if explained else _unexplained(scope),
        "bill": explained and asdict(explained),
        "bill_url": scope.url(anchor="bill") if explained else scope.url(figure="cost_usd"),
        "notes": _notes(scope),
    }


def findings(scope: Scope) -> Section:
    seen = [each for each in scope.query.findings() if (each["ended_at"] or each["last_seen_at"]) >= scope.period.start]
    found = cards(scope.project, [_shortened(each) for each in seen if not each["expected"]], scope.now)
    rows = [card | {"url": scope.absolute(card["url"], "findings")} for card in found[:_FINDINGS]]
    return {"rows": rows, "more": len(found) - len(rows), "all_url": scope.url("findings")} if rows else None


def figures(scope: Scope) -> Section:
    totals = scope.totals
    if not totals["calls"]:
        return None
    shown = {"savings_usd": "Saved by caching", "hit_rate": "Hit rate", "invalidation_rate": "Invalidation rate"}
    shown["cost_per_completed_task_usd"] = "Cost per completed task"
    tiles = [
        {
            "title": title,
            "value": METRICS[key].unit.show(totals[key]),
            "is_known": totals[key] is not None,
            "change": scope.change(key),
            "url": scope.url(figure=key),
        }
        for key, title in shown.items()
    ]
    return {"pairs": [tiles[:2], tiles[2:]], "tasks": _tasks(scope), "tasks_url": tiles[-1]["url"]}


def advice(scope: Scope) -> Section:
    top = advice_rows.top(advice_for(scope.query).advice)
    rows = [
        {
            "title": advice_title(item | {"prompt": item["prompt"] and _name(item["prompt"])}),
            "saving": money(item["saving_per_month_usd"]),
            "range": advice_rows.saving_range(item),
            "explanation": item["explanation"],
            "sureness": item["sureness"],
            "url": scope.url("advice", advice_rows.anchor(item)),
        }
        for item in top["items"]
    ]
    title = f"{_counted(top['count'], 'change')} would save about {money(top['total']['saving_per_month_usd'])} a month"
    more = top["count"] - len(rows)
    return {"title": title, "rows": rows, "more": more, "all_url": scope.url("advice")} if rows else None


def days(scope: Scope) -> Section:
    if scope.totals["cost_usd"] is None:
        return None
    zone = scope.project.zone
    costs = {point["start"].date(): point["cost_usd"] for point in scope.query.series("day") if point["calls"]}
    broken = {deploy["at"].astimezone(zone).date() for deploy in scope.query.deploys() if deploy["guilty"]}
    peak = max(costs, key=lambda each: costs[each] or 0)
    rows = [
        {
            "day": each,
            "cost": "" if scope.now.astimezone(zone).date() < each and each not in costs else money(costs.get(each, 0)),
            "share": (share := (costs.get(each) or 0) / (costs[peak] or 1)),
            "height": max(2, round(share * _TALLEST_BAR)),
            "blocks": "█" * round(share * 24),
            "broke": each in broken,
            "url": scope.url(day=each, figure="cost_usd"),
        }
        for each in scope.period.days
    ]
    return {
        "rows": rows,
        "peak": peak,
        "peak_cost": money(costs[peak]),
        "broken": [f"{each:%a} {each.day} {each:%b}" for each in sorted(broken)],
        "chart_url": scope.url(figure="cost_usd", interval="day"),
    }


def costliest(scope: Scope) -> Section:
    tables = []
    for label in ("service", "prompt", "tenant"):
        found = scope.query.breakdown(label, _ROWS)
        if any(row["name"] for row in found):
            card_url = scope.url(anchor=f"card-{'release' if label == 'service' else label}")
            rows = [
                {
                    "name": _name(row["name"]),
                    "cost": money(row["cost_usd"]),
                    "hit_rate": percent(row["hit_rate"]),
                    "share": (row["cost_usd"] or 0) / (found[0]["cost_usd"] or 1),
                    # The overview has no filter for tenants.
                    "url": card_url if label == "tenant" else scope.url(**{label: row["name"]}),
                }
                for row in found
            ]
            tables.append({"label": label, "rows": rows, "url": card_url})
    return {"tables": tables} if tables else None


def deploys(scope: Scope) -> Section:
    rollouts = deploy_log.deploys(scope.project, scope.query.span, {})
    if not rollouts:
        return None
    guilty = {(each["name"], each["at"]) for each in scope.query.deploys() if each["guilty"]}
    blamed = [each for each in rollouts if each.guilty and (each.name, to_datetime(each.at)) in guilty]
    chosen = sorted(rollouts, key=lambda each: (each not in blamed, -each.at))[:_DEPLOYS]
    rows = [
        {
            "name": _name(each.name),
            "place": _name(" · ".join(each.place.values())) if each.place else "",
            "when": moment(to_datetime(each.at), scope.project.zone),
            "guilty": each in blamed,
            "url": scope.absolute(deploy_pages.page_url(scope.project, each), "deploys"),
        }
        for each in sorted(chosen, key=lambda each: each.at)
    ]
    verdict = f"{len(blamed)} broke caching" if blamed else "none found to break caching"
    if excused := sum(each.guilty for each in rollouts) - len(blamed):
        verdict += f", apart from {excused} marked as expected"
    summary = f"{_counted(len(rollouts), 'deploy')}, {verdict}."
    return {"summary": summary, "rows": rows, "more": len(rollouts) - len(rows), "all_url": scope.url("deploys")}


SECTIONS: dict[str, Callable[[Scope], Section]] = {
    section.__name__: section for section in (bill, findings, figures, days, advice, costliest, deploys)
}


def _unexplained(scope: Scope) -> str:
    unit, before = scope.period.unit, scope.before
    if not scope.totals["calls"]:
        earlier = f" The {unit} before had {_counted(before['calls'], 'call')}." if before["calls"] else ""
        return f"No calls arrived in this {unit}.{earlier} If your apps were running, check that they still send usage."
    if scope.totals["cost_usd"] is None:
        return "None of these calls has a known price."
    if scope.first_call and not scope.sums_compare:
        return (
            f"Calls began on {day(scope.first_call, scope.project.zone)}, so there is no full {unit} to compare with."
        )
    return f"The {unit} before had no priced calls to compare with."


def _notes(scope: Scope) -> list[dict[str, str]]:
    totals, notes = scope.totals, []
    if scope.now < scope.period.end:
        notes.append((f"This {scope.period.unit} is not over: these are the figures so far.", ""))
    if scope.is_pending:
        notes.append(("Some calls were still being analysed, so the dashboard may now differ.", scope.url()))
    if unpriced := totals["unpriced_calls"]:
        text = f"Cost leaves out {_counted(unpriced, 'call')} to a model with no known price."
        notes.append((text, scope.url("prices")))
    if unreported := totals["unreported_calls"]:
        text = f"Hit rate leaves out {_counted(unreported, 'call')} without cache counters."
        if totals["upper_bound_usd"]:
            text += f" Priced as uncached, {money(totals['upper_bound_usd'])} of the cost is an upper bound."
        notes.append((text, scope.url()))
    return [{"text": text, "url": url} for text, url in notes]


def _tasks(scope: Scope) -> str:
    totals = scope.totals
    if not totals["tasks"]:
        return "Tag calls with task and task_outcome to see what a completed task costs."
    completed = f"{_counted(totals['tasks_completed'], 'task')} completed"
    if not totals["tasks_failed"]:
        return f"{completed}, and none failed."
    cost = totals["failed_tasks_cost_usd"]
    spend = "at an unknown cost" if cost is None else f"at a cost of {money(cost)}"
    return f"{completed}. {count(totals['tasks_failed'])} failed, {spend}."


def _counted(number: int, noun: str) -> str:
    return f"{count(number)} {noun}{pluralize(number)}"


def _shortened(finding: dict[str, Any]) -> dict[str, Any]:
    return finding | {key: _name(finding[key]) for key in ("prompt", "deploy", "release", "fixed_by") if finding[key]}


def _name(label: str) -> str:
    return Truncator(label).chars(_LONGEST_NAME) or "(not set)"
