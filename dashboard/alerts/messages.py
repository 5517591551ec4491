"""What each alert says."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from analysis.models import Finding
from dashboard import wording
from dashboard.alerts.models import Destination
from dashboard.formats import count, label_name, moment, money
from dashboard.queries import Query, finding_fields
from ingest.models import Project

# Services differ in how to escape markup, and some have no way. Characters that look alike are text in all of them.
_LOOK_ALIKES = str.maketrans({mark: chr(ord(mark) + 0xFEE0) for mark in "@[]`*~|\\&"})
_TAG_OR_LINK = re.compile(r"<(?![$\d])|:(?=//)")


@dataclass(frozen=True)
class Message:
    title: str
    lines: list[str]
    url: str
    data: dict[str, Any] = field(default_factory=dict)  # for the webhook

    @property
    def chat_text(self) -> str:
        return "\n".join([*map(inert, self.lines), self.url])


def inert(text: str) -> str:
    """Text that mentions nobody, and holds no markup."""
    return _TAG_OR_LINK.sub(lambda match: chr(ord(match[0]) + 0xFEE0), text.translate(_LOOK_ALIKES))


def about_finding(project: Project, finding: Finding, now: datetime) -> Message:
    fields = finding_fields(finding)
    told = wording.describe(fields, project.zone, now)
    place = [f"{label_name(name)}: {fields[name]}." for name in ("environment", "service") if fields[name]]
    prompt = finding.prompt or "calls with no prompt name"
    if finding.status == Finding.Status.OPEN:
        title, lines = told["headline"], [told["effect"], finding.explanation]
    elif finding.status == Finding.Status.ENDED:
        subject = "Cache counters are back" if finding.cause == "counters_missing" else "Caching has recovered"
        title, lines = f"{subject} for {prompt}.", [told["headline"], told["effect"]]
    else:
        title = f"The finding for {prompt} is withdrawn."
        lines = [f"Later data cleared this: “{told['headline']}”"]
    return _message(project, title, [*lines, " ".join(place)], _url("finding", project, finding.key), finding=fields)


def over_budget(week: Query, budget: float, spent: float, unpriced: int, upper_bound: float) -> Message:
    project = week.project
    assert week.start
    monday = week.start.astimezone(project.zone).date()
    filters = "; ".join(f"{label} = {' or '.join(values)}" for label, values in week.filters.items())
    lines = [
        f"Calls have cost {money(spent)} since {moment(week.start, project.zone)} ({project.time_zone}).",
        f"Only calls with {filters} are counted." if filters else "",
        f"Calls with no price, which are not counted: {count(unpriced)}." if unpriced else "",
        f"{money(upper_bound)} of it is an upper bound, as cache counters were missing." if upper_bound else "",
    ]
    url = f"{_url('overview', project)}?{urlencode({'from': monday, **week.filters}, doseq=True)}"
    figures = {"week_start": week.start, "budget_usd": budget, "cost_usd": spent, "unpriced_calls": unpriced}
    return _message(project, f"Spend has reached the weekly budget of {money(budget)}.", lines, url, budget=figures)


def about_silence(project: Project, last_call: datetime, *, is_over: bool) -> Message:
    title = "Calls are arriving again." if is_over else "Calls have stopped arriving."
    lines = [
        f"The latest call started on {moment(last_call, project.zone)} ({project.time_zone}).",
        "" if is_over else "Either the app is idle, or its records are not reaching Cachewatch.",
    ]
    return _message(project, title, lines, _url("overview", project), silence={"last_call_at": last_call})


def trial(destination: Destination) -> Message:
    lines = [f"Alerts for “{destination.name}” will arrive here."]
    return _message(destination.project, "This is a test alert.", lines, _url("alerts", destination.project))


def _message(project: Project, title: str, lines: list[str], url: str, **data: Any) -> Message:
    return Message(one_line(f"{project.name}: {title}"), [one_line(line) for line in lines if line], url, data)


def one_line(text: str) -> str:
    """Without line breaks, control characters, or marks that turn the text round."""
    unsafe = {each for each in text if unicodedata.category(each) in ("Cc", "Cf")} - {"\u200c", "\u200d"}
    return " ".join(text.translate(dict.fromkeys(map(ord, unsafe), " ")).split())


def _url(name: str, project: Project, *arguments: str) -> str:
    return settings.BASE_URL + reverse(name, args=[project.slug, *arguments])
