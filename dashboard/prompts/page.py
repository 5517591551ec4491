"""Gathers what a prompt's page shows."""

from dashboard import breakdowns, exports
from dashboard.advising import advice_for
from dashboard.findings.page import cards
from dashboard.metrics import METRICS
from dashboard.prompts import pauses, versions
from dashboard.prompts.listing import FIGURES, with_waste
from dashboard.scope import VERSION_LABELS, Built, Scope
from dashboard.selection import choice

_VERSIONS_SHOWN = 20
_FINDINGS_SHOWN = 3
_CHARTED = {key: METRICS[key].title for key in ("hit_rate", "cost_usd", "calls")}
_VERSION_COLUMNS = ("first_hour", "last_hour", *FIGURES, "cost_per_call_usd", "cost_per_completed_task_usd")
_ADVICE_COLUMNS = ("action", "environment", "model", "saving_per_month_usd", "sureness", "explanation", "change")


def build(scope: Scope) -> Built:
    name = scope.parameters.get("prompt", "")
    scope = scope.narrowed("prompt", name)
    totals = with_waste(scope.call_figures([])[()])
    metric = METRICS[choice(scope.parameters, "figure", list(_CHARTED), default="hit_rate")]
    kind = choice(scope.parameters, "gaps", list(pauses.KINDS), default="all")
    by, history = versions.history(scope)
    gaps = pauses.Pauses(scope.query)
    verdicts = breakdowns.verdict_rows(totals)
    times = [{"cache": cache, "p50_ms": at["p50"], "p95_ms": at["p95"]} for cache, at in totals["ttft_ms"].items()]
    findings = cards(scope.project, scope.query.findings(), scope.now)
    advice = advice_for(scope.query).advice
    page = {
        "name": name,
        "controls": scope.controls(hidden="prompt"),
        "urls": {
            "prompts": scope.url("prompts", prompt=[]),
            **{page: scope.url(page, prompt=[name]) for page in ("overview", "tasks", "deploys")},
        },
        "totals": totals,
        "findings": findings[:_FINDINGS_SHOWN],
        "more_findings": findings[_FINDINGS_SHOWN:],
        "advice": advice,
        "by": by,
        "by_choices": scope.segments("by", VERSION_LABELS, by),
        "figure_choices": scope.segments("figure", _CHARTED, metric.key),
        "metric": metric,
        "chart": versions.chart(scope, metric, history),
        "versions": versions.with_links(scope, by, history, _VERSIONS_SHOWN),
        "versions_left_out": max(len(history) - _VERSIONS_SHOWN, 0),
        "gap_choices": scope.segments("gaps", pauses.KINDS, kind),
        "gaps": gaps.describe(kind),
        "verdicts": verdicts,
        "times": times,
        "is_timed": any(row["p50_ms"] is not None for row in times),
    }
    return page, {
        "versions": lambda: exports.Table((by, *_VERSION_COLUMNS), history),
        "gaps": gaps.table,
        "verdicts": lambda: exports.Table(
            ("verdict", "calls", "waste_usd"), [row | {"verdict": row["key"]} for row in verdicts]
        ),
        "first-token": lambda: exports.Table(("cache", "p50_ms", "p95_ms"), times),
        "advice": lambda: exports.Table(_ADVICE_COLUMNS, advice),
    }
