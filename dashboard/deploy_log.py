"""Deploys as people think of them: one rollout, with its record if one was posted and its ruling for each prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.core.blame.evidence import LINE, VARIANT
from ingest.models import Project
from ingest.records import DAY, HOUR, to_datetime
from ingest.spans import Span

# A quiet prompt may first meet a release long after it went out.
_REACH = 4 * DAY


@dataclass
class Rollout:
    name: str
    at: int
    environment: str
    service: str
    prompt: str  # set for an edit of one prompt, and empty for a release
    url: str = ""
    description: str = ""
    rulings: list[Any] = field(default_factory=list)

    @property
    def guilty(self) -> bool:
        return any(ruling.verdict == "fail" for ruling in self.rulings)

    def marker(self) -> dict[str, Any]:
        shown = {
            name: getattr(self, name) for name in ("name", "environment", "service", "url", "description", "guilty")
        }
        return shown | {"at": to_datetime(self.at)}

    def takes(self, ruling: Any) -> bool:
        """A prompt that it already has a ruling for is meeting the name again, as in a rollback."""
        return (
            self.environment in ("", ruling.environment)
            and self.service in ("", ruling.service)
            and self.prompt in ("", ruling.prompt)
            and self.at - HOUR <= ruling.at <= self.at + _REACH
            and all(other.line != ruling.line for other in self.rulings)
        )


def deploys(
    project: Project, span: Span, filters: Mapping[str, Sequence[str]], name: str | None = None
) -> list[Rollout]:
    """The rollouts that began in a span, oldest first."""
    nearby = {"at__gte": span.start - _REACH, "at__lt": span.end + _REACH}
    by_name: dict[str, list[Rollout]] = {}
    for record in project.deploys.filter(**nearby).order_by("at", "key"):
        prompt = "" if record.release else record.prompt
        rollout = Rollout(
            record.release or record.prompt_version,
            record.at,
            record.environment,
            record.service,
            prompt,
            record.url,
            record.description,
        )
        by_name.setdefault(rollout.name, []).append(rollout)

    rulings = project.rulings.filter(**nearby, **({} if name is None else {"name": name})).order_by("at", "line")
    for ruling in rulings.values_list(named=True):
        named = by_name.setdefault(ruling.name, [])
        takers = [rollout for rollout in named if rollout.takes(ruling)]
        if not takers:
            prompt = "" if ruling.name == ruling.release else ruling.prompt
            takers = [Rollout(ruling.name, ruling.at, ruling.environment, ruling.service, prompt)]
            named += takers
        min(takers, key=lambda rollout: abs(rollout.at - ruling.at)).rulings.append(ruling)

    found = (rollout for named in by_name.values() for rollout in named if name in (None, rollout.name))
    kept = [rollout for rollout in found if span.start <= rollout.at < span.end and _narrow(rollout, filters)]
    return sorted(kept, key=lambda rollout: (rollout.at, rollout.name))


def _narrow(rollout: Rollout, filters: Mapping[str, Sequence[str]]) -> bool:
    """Keep the rulings that match, and say whether the rollout does."""
    wanted = {label: values for label, values in filters.items() if label in (*LINE, *VARIANT)}
    if not rollout.rulings:
        return all(getattr(rollout, label, rollout.name) in ("", *values) for label, values in wanted.items())
    rollout.rulings = [
        ruling
        for ruling in rollout.rulings
        if all(getattr(ruling, label) in values for label, values in wanted.items())
    ]
    return bool(rollout.rulings)
