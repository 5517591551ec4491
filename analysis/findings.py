"""Keeps a prompt's findings in step with its faults. A finding keeps its id for as long as it is the same fault."""

from datetime import timedelta
from typing import Any

import xxhash

from analysis.core.blame.cells import Line
from analysis.core.blame.evidence import LINE
from analysis.core.blame.explain import describe
from analysis.core.blame.state import decode_faults
from analysis.models import Finding
from ingest.models import Project

# More evidence can move a drift's edges.
_LEEWAY = timedelta(hours=1)


def reconcile(project: Project, line_key: int, line: Line | None, since: int) -> None:
    """For after the days from `since` were judged again. `line` is None when it no longer has calls in them."""
    days = project.blame_days.filter(line=line_key).order_by("day")
    first = days.filter(day__lt=since).values_list("day", flat=True).last() or since
    latest = {
        (fault.kind, fault.started_at, fault.deploy): (day, fault)
        for day, state in days.filter(day__gte=first).values_list("day", "faults")
        for fault in decode_faults(bytes(state))
    }
    unclaimed = list(project.findings.filter(line=line_key, judged_on__gte=first))
    for day, fault in latest.values():
        fields: dict[str, Any] = describe(fault) | {"judged_on": day}
        same = [finding for finding in unclaimed if _is_same(finding, fields)]
        if same:
            finding = min(same, key=lambda finding: abs(finding.started_at - fields["started_at"]))
            unclaimed.remove(finding)
            project.findings.filter(pk=finding.pk).update(**fields)
        elif line is not None:
            labels = dict(zip(LINE, line, strict=True))
            project.findings.create(key=_new_key(project, line_key, fields), line=line_key, **labels, **fields)
    project.findings.filter(pk__in=[finding.pk for finding in unclaimed]).update(status=Finding.Status.WITHDRAWN)


def _is_same(finding: Finding, fields: dict[str, Any]) -> bool:
    return bool(
        (finding.kind, finding.deploy) == (fields["kind"], fields["deploy"])
        and (finding.cause == "counters_missing") == (fields["cause"] == "counters_missing")
        and finding.started_at - _LEEWAY <= fields["last_seen_at"]
        and fields["started_at"] - _LEEWAY <= finding.last_seen_at
    )


def _new_key(project: Project, line_key: int, fields: dict[str, Any]) -> str:
    """Made from what the fault is, so that the same records give the same ids anywhere."""
    key = f"{line_key} {fields['kind']} {fields['deploy']} {fields['started_at'].date()}"
    while True:
        key = xxhash.xxh3_64_hexdigest(key.encode())[:12]
        if not project.findings.filter(key=key).exists():
            return key
