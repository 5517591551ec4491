"""A rollout's verdict, from its ruling for each prompt. The pages and the gate both ask `judge`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from analysis.core.blame.cells import Line
from analysis.core.blame.regressions import PASS_CALLS
from dashboard.deploy_log import Rollout
from dashboard.formats import count, percent

MATTERS = 0.05  # of calls or of input tokens
MOST = 0.5  # of input tokens
_NAMED = 3
# Waiting cannot decide these.
_NEVER_DECIDED = ("first_seen", "untagged", "stopped")
_REASONS = {
    "broke": "Broke caching.",
    "expected": "Broke caching, and that is marked as expected.",
    "healthy": "Reads from the cache about as expected.",
    "inherits": "Inherits a fault that began before it.",
    "not_its_doing": "Reads fell, but the timing or the traffic points away from this deploy.",
    "never_cached": "Was not cached before this deploy either.",
    "first_seen": "Too little data: no earlier calls to compare with.",
    "few_calls": "Too little data to rule out a break.",
    "no_counters": "Its calls carry no cache counters.",
    "not_met": "No calls on this deploy have been judged.",
    "untagged": "Its calls carry no release.",
    "stopped": "Made no calls in the day after this deploy.",
}


class Traffic(NamedTuple):
    """One prompt's calls in the day before a deploy and the day after it."""

    calls: int
    input: int
    tagged: bool = True  # some carried a release
    stopped: bool = False


@dataclass(frozen=True)
class PromptVerdict:
    line: Line
    verdict: str
    reason: str
    share: float
    matters: bool
    ruling: Any = None
    finding: Any = None

    @property
    def title(self) -> str:
        return self.line[2] or "calls with no prompt name"

    @property
    def holds_back(self) -> bool:
        return self.verdict == "too_early" and self.matters and self.reason not in _NEVER_DECIDED

    @property
    def explanation(self) -> str:
        if self.reason == "inherits" and self.finding and self.finding.deploy:
            return f"Inherits a fault from {self.finding.deploy}."
        if self.reason == "few_calls":
            return (
                f"Too little data to rule out a break: {count(self.ruling.calls)} call{'s' * (self.ruling.calls != 1)}."
            )
        return _REASONS[self.reason]


class Judgement(NamedTuple):
    verdict: str
    explanation: str
    prompts: list[PromptVerdict]


def judge(rollout: Rollout, traffic: Mapping[Line, Traffic], findings: Mapping[tuple[int, int], Any]) -> Judgement:
    """`findings` are keyed by line and start."""
    # Where a prompt has two rulings, a failure stands, and otherwise the later one.
    ranked = sorted(rollout.rulings, key=lambda ruling: (ruling.verdict == "fail", ruling.at))
    rulings = {(ruling.environment, ruling.service, ruling.prompt): ruling for ruling in ranked}
    traffic = {line: Traffic(ruling.calls, ruling.input) for line, ruling in rulings.items()} | dict(traffic)
    calls, tokens = sum(each.calls for each in traffic.values()), sum(each.input for each in traffic.values())
    prompts = []
    for line, own in traffic.items():
        ruling = rulings.get(line)
        finding = ruling and findings.get((ruling.line, ruling.fault_started_at))
        share = own.input / (tokens or 1)
        # A rare prompt with huge inputs would never reach the calls that a pass needs.
        matters = own.calls >= MATTERS * calls or (share >= MATTERS and own.calls >= PASS_CALLS)
        verdict, reason = _ruled(ruling, finding) if ruling else ("too_early", _why_unmet(rollout, own))
        prompts.append(PromptVerdict(line, verdict, reason, share, matters, ruling, finding))
    prompts.sort(key=lambda each: (each.verdict != "fail", not each.holds_back, -each.share, each.line))
    return Judgement(*_overall(prompts), prompts)


def _ruled(ruling: Any, finding: Any) -> tuple[str, str]:
    if ruling.verdict == "fail" and finding and finding.expected_at:
        return "pass", "expected"
    if ruling.reason == "few_calls" and ruling.hit_rate_after is None:
        return "too_early", "no_counters"
    return ruling.verdict, ruling.reason


def _why_unmet(rollout: Rollout, traffic: Traffic) -> str:
    if traffic.stopped:
        return "stopped"
    return "not_met" if traffic.tagged or rollout.recorded or rollout.prompt else "untagged"


def _overall(prompts: list[PromptVerdict]) -> tuple[str, str]:
    if failed := [each for each in prompts if each.verdict == "fail"]:
        return "fail", f"Broke caching for {_names(failed)}."
    ruled = [each for each in prompts if each.ruling]
    if not ruled:
        return "too_early", "Too little data: no calls on this deploy have been judged."
    if waiting := [each for each in prompts if each.holds_back]:
        return "too_early", f"Too little data for {_names(waiting)}."
    if all(each.reason == "first_seen" for each in ruled):
        return "too_early", _REASONS["first_seen"]
    passed = [each for each in prompts if each.verdict == "pass"]
    reached = sum(each.share for each in prompts if each.reason not in ("untagged", "stopped"))
    share = sum(each.share for each in passed) / (reached or 1)
    if share <= MOST:
        return "too_early", f"Too little data: the prompts that passed carry {percent(share, 0)} of the traffic."
    notes: dict[str, list[PromptVerdict]] = {}
    for each in passed:
        if each.reason in ("expected", "inherits", "not_its_doing"):
            notes.setdefault(each.explanation, []).append(each)
    said = [f"{text[:-1]} ({_names(those)})." for text, those in list(notes.items())[:_NAMED]]
    judged = f"{len(passed)} of {len(prompts)} prompts" if len(prompts) > 1 else passed[0].title
    return "pass", " ".join(said) or f"No break in {judged}."


def _names(prompts: list[PromptVerdict]) -> str:
    names = list(dict.fromkeys(each.title for each in prompts))
    if len(names) > _NAMED:
        names[_NAMED:] = [f"{len(names) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
