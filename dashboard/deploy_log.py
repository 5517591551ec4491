"""Deploys as people think of them: one rollout, with its record if one was posted and its ruling for each prompt."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from analysis.core.blame.evidence import LINE, VARIANT
from analysis.models import Ruling
from ingest.models import Project
from ingest.records import DAY, HOUR, to_datetime, to_micros
from ingest.spans import ALWAYS, Span

# A quiet prompt may first meet a release long after it went out.
_REACH = 4 * DAY
Filters = Mapping[str, Sequence[str]]
_kept: LRUCache[Hashable, list["Rollout"]] = LRUCache(8)
_kept_lock = threading.Lock()


class Ambiguous(Exception):
    def __init__(self, name: str, label: str, choices: list[str]) -> None:
        super().__init__(f"{name} names more than one deploy. Give the {label}: {', '.join(map(repr, choices))}.")
        self.label, self.choices = label, choices


@dataclass
class Rollout:
    name: str
    at: int
    environment: str
    service: str
    prompt: str  # set for an edit of one prompt, and empty for a release
    url: str = ""
    description: str = ""
    recorded: bool = False
    rulings: list[Any] = field(default_factory=list)
    _met: dict[int, Any] = field(default_factory=dict, repr=False)  # each prompt's first ruling

    @property
    def label(self) -> str:
        """The label that carries its name on calls."""
        return "prompt_version" if self.prompt else "release"

    @property
    def place(self) -> dict[str, str]:
        return {label: value for label in LINE if (value := getattr(self, label))}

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
        met = self._met.get(ruling.line)
        return (
            self.environment in ("", ruling.environment)
            and self.service in ("", ruling.service)
            and self.prompt in ("", ruling.prompt)
            and self.at - HOUR <= ruling.at <= self.at + _REACH
            # A release's new prompt version can reach the calls a little after the release does.
            and (met is None or (met.prompt_version != ruling.prompt_version and ruling.at - met.at < HOUR))
        )

    def copy(self) -> "Rollout":
        return replace(self, rulings=list(self.rulings), _met=dict(self._met))

    def add(self, ruling: Any) -> None:
        self.rulings.append(ruling)
        self._met.setdefault(ruling.line, ruling)


def deploys(project: Project, span: Span, filters: Filters, name: str | None = None) -> list[Rollout]:
    """The rollouts that began in a span, oldest first."""
    nearby = Span(max(span.start // DAY * DAY - _REACH, 0), span.end + _REACH)
    recorded = [rollout for rollout in _recorded(project, nearby) if name in (None, rollout.name)]
    rulings = project.rulings.filter(at__gte=nearby.start, **({} if name is None else {"name": name}))
    # Blame keeps redoing the last two days. What was made of the older rulings, which may be many, is kept.
    cut = min(to_micros(timezone.now()) - 2 * DAY, nearby.end) // DAY * DAY
    settled, older = [rollout for rollout in recorded if rollout.at < cut + HOUR], rulings.filter(at__lt=cut)
    stamp = (project.pk, project.created_at, name, nearby.start, cut, *older.aggregate(Count("pk"), Max("pk")).values())
    key = (*stamp, *((rollout.name, rollout.at, *rollout.place.items()) for rollout in settled))
    with _kept_lock:
        kept = _kept.get(key)
    if kept is None:
        kept = _with_rulings(settled, older)
        with _kept_lock:
            _kept[key] = kept
    going_on = [*(rollout.copy() for rollout in kept), *recorded[len(settled) :]]
    found = _with_rulings(going_on, rulings.filter(at__gte=cut, at__lt=nearby.end))
    chosen = [rollout for rollout in found if span.start <= rollout.at < span.end and _narrow(rollout, filters)]
    return sorted(chosen, key=lambda rollout: (rollout.at, rollout.name))


def _recorded(project: Project, span: Span) -> list[Rollout]:
    found = []
    running: dict[tuple[str, str, str], Rollout] = {}
    records = project.deploys.filter(at__gte=span.start, at__lt=span.end).order_by("at", "key")
    for record in records.values_list(named=True):
        place = (record.environment, record.service, "" if record.release else record.prompt)
        rollout = Rollout(
            record.release or record.prompt_version, record.at, *place, record.url, record.description, recorded=True
        )
        if place not in running or not _repeats(project, running[place], rollout):
            running[place] = rollout
            found.append(rollout)
    return found


def _with_rulings(rollouts: list[Rollout], rulings: QuerySet[Ruling]) -> list[Rollout]:
    """Give each ruling to the nearest rollout that takes it, or to a new one."""
    by_name: dict[str, list[Rollout]] = {}
    for rollout in rollouts:
        by_name.setdefault(rollout.name, []).append(rollout)
    for ruling in rulings.order_by("at", "line").values_list(named=True):
        named = by_name.setdefault(ruling.name, [])
        takers = [rollout for rollout in named if rollout.takes(ruling)]
        if not takers:
            prompt = "" if ruling.name == ruling.release else ruling.prompt
            takers = [Rollout(ruling.name, ruling.at, ruling.environment, ruling.service, prompt)]
            named += takers
        min(takers, key=lambda rollout: abs(rollout.at - ruling.at)).add(ruling)
    return [rollout for named in by_name.values() for rollout in named]


def latest(project: Project, name: str, filters: Filters) -> Rollout | None:
    """The deploy that a name means now. Raises Ambiguous where it went out in several places."""
    named = deploys(project, ALWAYS, {}, name)
    found: list[Rollout] = []
    for rollout in named:
        # A prompt that has yet to meet a rollback must wait for it, and not get an older deploy's answer.
        if _narrow(rollout, filters) or any(rollout.place == older.place for older in found):
            found.append(rollout)
    if not found:
        return None
    # A release is for every prompt, so an older prompt version of the same name is no rival to it.
    for label in LINE if found[-1].prompt else ("environment", "service"):
        values = {getattr(rollout, label) for rollout in found if getattr(rollout, label) or rollout.rulings}
        if label not in filters and len(values) > 1:
            raise Ambiguous(name, label, sorted(values))
    return found[-1]


def nearest(project: Project, name: str, at: int, place: Mapping[str, str]) -> Rollout | None:
    """For links, which must outlive late records that move a rollout's start."""
    found = deploys(project, ALWAYS, {}, name)
    return min(found, key=lambda rollout: (rollout.place != place, abs(rollout.at - at)), default=None)


def _repeats(project: Project, running: Rollout, rollout: Rollout) -> bool:
    """A pipeline that is run again posts the name that is already running, which deploys nothing new."""
    if running.name != rollout.name:
        return False
    between = project.rulings.filter(at__gt=running.at, at__lt=rollout.at, **rollout.place)
    return not between.exclude(**{rollout.label: rollout.name}).exists()


def _narrow(rollout: Rollout, filters: Filters) -> bool:
    """Keep the rulings that match, and say whether the rollout does."""
    wanted = {label: values for label, values in filters.items() if label in (*LINE, *VARIANT)}
    if not rollout.rulings:
        return all(getattr(rollout, label, rollout.name) in ("", *values) for label, values in wanted.items())
    for label, values in wanted.items():
        rollout.rulings = [ruling for ruling in rollout.rulings if getattr(ruling, label) in values]
    return bool(rollout.rulings)
