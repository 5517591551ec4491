"""Gathers what the list of deploys and a deploy's page show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Max, Min
from django.http import QueryDict
from django.urls import reverse

from analysis.core.blame.evidence import LINE, VARIANT
from dashboard import deploy_log, queries
from dashboard.controls import controls
from dashboard.deploy_log import Rollout
from dashboard.exports import Table, Tables
from dashboard.links import link
from dashboard.metrics import METRICS
from dashboard.periods import period_of
from dashboard.pickers import pickers
from dashboard.selection import choice, parse_selection
from dashboard.surroundings import Shift, Surroundings
from ingest.models import Project
from ingest.records import to_datetime

PAGE_SIZE = 20
_PLAIN = ("hit_rate_before", "hit_rate_after", "task_cost_before_usd", "task_cost_after_usd", "warm_up_usd")


def page_url(project: Project, rollout: Rollout) -> str:
    # In the query string, where a browser leaves a name such as ".." alone.
    parameters = {"name": rollout.name, "at": rollout.at, **rollout.place}
    return f"{reverse('deploy', args=[project.slug])}?{urlencode(parameters)}"


def listing(project: Project, parameters: QueryDict, now: datetime) -> tuple[dict[str, Any], Tables]:
    selection = parse_selection(parameters, project.zone, now)
    filters = {label: values for label, values in selection.filters.items() if label in (*LINE, *VARIANT)}
    period = period_of(selection, _extent(project, now), project.zone, now)
    selection = replace(selection, start=period.start, end=period.end, filters=filters)
    rollouts = deploy_log.deploys(project, selection.query(project).span, filters)[::-1]
    guilty = [rollout for rollout in rollouts if rollout.guilty]
    only_guilty = choice(parameters, "show", ["all", "broke"], default="all") == "broke"
    listed = guilty if only_guilty else rollouts
    page = Paginator(listed, PAGE_SIZE).get_page(parameters.get("page"))
    around = Surroundings(project, list(page), filters)
    first_page = QueryDict(link(parameters, {"page": []})[1:])
    lines = list(project.rulings.values_list(*LINE).distinct())
    shown = {
        "controls": controls(first_page, selection, period),
        "pickers": pickers(first_page, {label: [line[place] for line in lines] for place, label in enumerate(LINE)}),
        "views": [
            (f"All ({len(rollouts):,})", link(first_page, {"show": []}), not only_guilty),
            (f"Broke caching ({len(guilty):,})", link(first_page, {"show": ["broke"]}), only_guilty),
        ],
        "page": page,
        "rows": [_summary(around, rollout) for rollout in page],
        "newer": page.has_previous() and link(parameters, {"page": [str(page.number - 1)]}),
        "older": page.has_next() and link(parameters, {"page": [str(page.number + 1)]}),
    }
    return shown, {"deploys": partial(_deploy_table, project, listed, filters)}


def detail(project: Project, rollout: Rollout) -> tuple[dict[str, Any], Tables]:
    around = Surroundings(project, [rollout], {})
    deploy = _summary(around, rollout)
    rows = []
    for prompt in deploy["judgement"].prompts:
        place = dict(zip(LINE, prompt.line, strict=True))
        figures = _figures(around, rollout, deploy["previous"], [prompt.ruling], place) if prompt.ruling else {}
        elsewhere = [place[label] for label in ("environment", "service") if label not in rollout.place]
        rows.append({"prompt": prompt, "where": " · ".join(filter(None, elsewhere)), **figures})
    return {"deploy": deploy, "rows": rows}, {"prompts": partial(_prompt_table, rows)}


def _deploy_table(project: Project, rollouts: list[Rollout], filters: Mapping[str, Sequence[str]]) -> Table:
    rows = []
    for start in range(0, len(rollouts), PAGE_SIZE):
        around = Surroundings(project, batch := rollouts[start : start + PAGE_SIZE], filters)
        for rollout in batch:
            row = _summary(around, rollout)
            rows.append(vars(rollout) | row["judgement"]._asdict() | row["plain"] | {"at": row["at"]})
    return Table(("name", "at", *LINE, "description", "url", "verdict", "explanation", *_PLAIN), rows)


def _prompt_table(shown: list[dict[str, Any]]) -> Table:
    rows = [
        dict(zip(LINE, row["prompt"].line, strict=True))
        | {name: getattr(row["prompt"], name) for name in ("verdict", "explanation", "share")}
        | {"calls": row["prompt"].ruling and row["prompt"].ruling.calls, **row.get("plain", {})}
        for row in shown
    ]
    return Table((*LINE, "verdict", "explanation", "share", "calls", *_PLAIN), rows)


def _extent(project: Project, now: datetime) -> tuple[datetime, datetime]:
    """A deploy is recorded before it has calls."""
    recorded = project.deploys.aggregate(Min("at"), Max("at")).values()
    times = [*(queries.extent(project) or ()), *(to_datetime(at) for at in recorded if at is not None)] or [now]
    return min(times), max(times)


def _summary(around: Surroundings, rollout: Rollout) -> dict[str, Any]:
    judgement = around.judge(rollout)
    previous = around.previous(rollout) if rollout.rulings else None
    return {
        "rollout": rollout,
        "at": to_datetime(rollout.at),
        "url": page_url(around.project, rollout),
        "judgement": judgement,
        "finding": next((each.finding for each in judgement.prompts if each.finding), None),
        **_figures(around, rollout, previous, rollout.rulings, rollout.place),
    }


def _figures(
    around: Surroundings, rollout: Rollout, previous: str | None, rulings: Sequence[Any], place: dict[str, str]
) -> dict[str, Any]:
    warm_ups = [ruling.warm_up_usd for ruling in rulings if ruling.warm_up_usd is not None]
    task_cost = around.task_cost(rollout, previous, place) if rulings else Shift()
    pair = urlencode({"by": rollout.label, "a": previous, "b": rollout.name, **place})
    hit_rate, warm_up = _hit_rate(rulings), sum(warm_ups) if warm_ups else None
    plain = hit_rate.before, hit_rate.after, task_cost.before, task_cost.after, warm_up
    return {
        "plain": dict(zip(_PLAIN, plain, strict=True)),
        "hit_rate": _shown("hit_rate", hit_rate),
        "task_cost": _shown("cost_per_completed_task_usd", task_cost),
        "warm_up_usd": warm_up,
        "previous": previous,
        "compare_url": previous and f"{reverse('compare', args=[around.project.slug])}?{pair}",
    }


def _hit_rate(rulings: Sequence[Any]) -> Shift:
    """Both sides weigh prompts alike, so that a change of mix is no change of hit rate."""
    known = [ruling for ruling in rulings if ruling.hit_rate_after is not None and ruling.input]
    both = [ruling for ruling in known if ruling.hit_rate_before is not None]

    def mean(name: str, those: list[Any]) -> float | None:
        tokens = sum(ruling.input for ruling in those)
        return sum(getattr(ruling, name) * ruling.input for ruling in those) / tokens if tokens else None

    return Shift(mean("hit_rate_before", both), mean("hit_rate_after", both or known))


def _shown(key: str, shift: Shift) -> dict[str, Any]:
    metric = METRICS[key]
    return {
        "before": shift.before is not None and metric.unit.show(shift.before),
        "after": metric.unit.show(shift.after),
        "change": metric.change({key: shift.after}, {key: shift.before}),
    }
