from typing import Any

from django import template

from dashboard import formats
from dashboard.health.report import Report
from ingest.models import Project, Purge
from ingest.purging import Target
from ingest.records import to_datetime
from ingest.spans import ALWAYS

register = template.Library()


@register.inclusion_tag("health/notice.html")
def health_notice(project: Project) -> dict[str, Any]:
    return {"project": project, "concerns": Report(project).concerns}


@register.inclusion_tag("health/target.html")
def purge_target(project: Project, purge: Purge | Target) -> dict[str, Any]:
    target = purge if isinstance(purge, Target) else Target.of(purge)
    start, end = (
        None if at == open_end else _in_full(at, project) for at, open_end in zip(target.span, ALWAYS, strict=True)
    )
    return {"target": target, "start": start, "end": end}


def _in_full(at: int, project: Project) -> str:
    moment = to_datetime(at).astimezone(project.zone)
    return f"{formats.day(moment, project.zone)}, {moment:%H:%M:%S}".removesuffix(":00")
