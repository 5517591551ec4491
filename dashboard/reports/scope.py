"""What every section of a report starts from."""

from datetime import date, datetime
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from dashboard import queries
from dashboard.metrics import METRICS, Change
from dashboard.reports.periods import Period
from ingest.models import Project

# Labels can be long, and mail clients cut a message off at about 100 KB.
_LONGEST_LINK = 700


class Scope:
    def __init__(self, project: Project, period: Period, now: datetime) -> None:
        self.project, self.period, self.now = project, period, now
        self.is_pending = queries.is_pending(project)
        self.query = queries.Query(project, period.start, period.end)
        self.previous = self.query.previous()
        self.totals, self.before = self.query.totals(), self.previous.totals()
        extent = queries.extent(project)
        self.first_call = extent[0] if extent else None
        self.sums_compare = self.previous.is_covered_since(self.first_call)

    def change(self, key: str) -> Change | None:
        metric = METRICS[key]
        return metric.change(self.totals, self.before) if self.sums_compare or not metric.adds_up else None

    def url(self, page: str = "overview", anchor: str = "", day: date | None = None, **parameters: str) -> str:
        """A page, for this period or one day of it."""
        days = [day] if day else self.period.days
        query = urlencode({"from": days[0], "to": days[-1], **parameters})
        return self.absolute(f"{reverse(page, args=[self.project.slug])}?{query}{anchor and '#'}{anchor}", page)

    def absolute(self, path: str, otherwise: str) -> str:
        is_short = len(path) <= _LONGEST_LINK
        return settings.BASE_URL + path if is_short else self.url(otherwise)
