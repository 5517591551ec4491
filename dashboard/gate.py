"""The answer that a deploy pipeline gets."""

import time
from typing import Any

from django.db.models import F, Max
from django.urls import reverse

from analysis.core.blame.evidence import LINE
from dashboard import deploy_log
from dashboard.deploy_pages import page_url
from dashboard.judgement import PromptVerdict
from dashboard.selection import BadParameter
from dashboard.surroundings import Surroundings
from ingest.models import Project, Step
from ingest.records import to_datetime

PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1
_BEHIND = "Records that could change the verdict are still being analysed."


def answer(project: Project, name: str, filters: deploy_log.Filters, site: str) -> dict[str, Any]:
    if "\0" in name:
        raise BadParameter("name", "A name cannot hold a NUL character.")
    pending = not caught_up(project)
    rollout = deploy_log.latest(project, name, filters)
    prompts: list[PromptVerdict] = []
    verdict, explanation = (
        "too_early",
        f"Too little data: no deploy named {name} has been seen{' there' * bool(filters)}.",
    )
    if rollout:
        verdict, explanation, prompts = Surroundings(project, [rollout], filters).judge(rollout)
    if pending and verdict != "fail":
        verdict, explanation = "too_early", _BEHIND
    return {
        "verdict": verdict,
        "explanation": explanation,
        "name": name,
        **{label: rollout.place.get(label) if rollout else None for label in LINE},
        "deployed_at": to_datetime(rollout.at) if rollout else None,
        "pending": pending,
        "prompts": [_fields(each) for each in prompts],
        "url": site + (page_url(project, rollout) if rollout else reverse("deploys", args=[project.slug])),
    }


def caught_up(project: Project) -> bool:
    """Wait until the records accepted so far have been through blame. Later ones, which never stop, do not count."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    # Each step books the next one's work before it strikes off its own.
    steps = (project.batches.all(), *(project.chores.filter(step=step) for step in (Step.DIGEST, Step.BLAME)))
    for work in steps:
        newest = work.aggregate(newest=Max("pk"))["newest"]
        while newest is not None and work.filter(pk__lte=newest).exists():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
    # Blame takes a long history in stretches, and books each as it ends the last, with a length of one.
    return not project.chores.filter(step=Step.BLAME, end=F("start") + 1).exists()


def _fields(prompt: PromptVerdict) -> dict[str, Any]:
    return {
        **{label: value or None for label, value in zip(LINE, prompt.line, strict=True)},
        **{name: getattr(prompt, name) for name in ("verdict", "reason", "explanation", "holds_back")},
        "traffic_share": prompt.share,
        "calls": getattr(prompt.ruling, "calls", 0),
        **{name: getattr(prompt.ruling, name, None) for name in ("hit_rate_before", "hit_rate_after")},
        "finding": getattr(prompt.finding, "key", None),
    }
