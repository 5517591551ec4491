"""Turns a period into an email."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.text import Truncator

from dashboard import formats, mail
from dashboard.reports.periods import Period
from dashboard.reports.scope import Scope
from dashboard.reports.sections import SECTIONS
from ingest.models import Project

# Each copy gets its own link here. No label can pass for this, since labels are escaped.
_UNSUBSCRIBE = "<!--unsubscribe-->"


class Letter(NamedTuple):
    subject: str
    text: str
    html: str

    def send(self, to: str, unsubscribe_url: str = "", message_id: str = "") -> None:
        text, html, headers = self.text, self.html, {"Message-ID": message_id} if message_id else {}
        if unsubscribe_url:
            text += f"Unsubscribe: {unsubscribe_url}\n"
            link = format_html(' · <a class="muted" style="color:#626a7e" href="{}">Unsubscribe</a>', unsubscribe_url)
            html = html.replace(_UNSUBSCRIBE, link)
            headers["List-Unsubscribe"] = f"<{unsubscribe_url}>"
            headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        mail.send(to, self.subject, text, html, headers)


def write(project: Project, period: Period, now: datetime) -> Letter:
    scope = Scope(project, period, now)
    sections = {name: _flat(found) for name, section in SECTIONS.items() if (found := section(scope))}
    subject = _flat(_subject(scope, sections))
    context = {
        "subject": subject,
        "lead": sections["bill"]["sentence"],
        "project": _flat(project.name),
        "period": period,
        "url": scope.url(),
    }

    def render(kind: str) -> str:
        parts = [
            render_to_string(f"reports/sections/{name}.{kind}", context | found) for name, found in sections.items()
        ]
        return render_to_string(f"reports/letter.{kind}", context | {"parts": parts})

    return Letter(subject, re.sub(r"\n{3,}", "\n\n", render("txt")), re.sub(r"\n\s+", "\n", render("html")))


def _subject(scope: Scope, sections: dict[str, Any]) -> str:
    name, cost, change = scope.project.name, scope.totals["cost_usd"], scope.change("cost_usd")
    news = formats.money(cost) if cost is not None else "cost unknown" if scope.totals["calls"] else "no calls"
    subject = f"{Truncator(name).chars(60)}: {news} for {scope.period.title}"
    if change and change.direction != "flat":
        subject += f", {change.direction} {change.size}"
    if any(deploy["guilty"] for deploy in sections.get("deploys", {}).get("rows", [])):
        subject += ". A deploy broke caching"
    return subject


def _flat(value: Any) -> Any:
    """Users' text cannot start a line of its own, or reach a terminal as a control sequence."""
    match value:
        case str():
            return "".join(each if each.isprintable() else " " for each in value)
        case dict():
            return {key: _flat(each) for key, each in value.items()}
        case list():
            return [_flat(each) for each in value]
    return value
