"""Advice, what-if costs and realised savings for every prompt, from the daily sums of `signs`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from analysis.core.advice import proposals
from analysis.core.advice.instructions import instructions
from analysis.core.advice.proposals import Proposal
from analysis.core.advice.traffic import TOTALS, Rows, Traffic, policies, total
from ingest.records import DAY, to_datetime

MONTH = 30 * DAY
LEAST_A_MONTH = 0.25  # dollars
_SUBJECT = ["environment", "prompt", "provider", "model"]
_STALE_AFTER = 7 * DAY
# For each sum of avoidable cost, the advice that it would have prompted.
_SIGNS = {
    "raced_usd": "fan_out",
    "changed_usd": "changing",
    "history_usd": "history",
    "under_usd": "minimum",
    "warm_up_usd": "edits",
    "clock_usd": "clock",
}
_SETTLED_CALLS = 50  # after a change, before its saving is told

Row = dict[str, Any]


class Excused(NamedTuple):
    """A stretch in which a prompt had a finding. The advice for that is to fix it."""

    environment: str
    prompt: str
    start: int
    end: int


@dataclass
class Advice:
    advice: list[Row] = field(default_factory=list)
    what_if: list[Row] = field(default_factory=list)
    realised: list[Row] = field(default_factory=list)


def advise(signs: pl.DataFrame, crossings: pl.DataFrame, excused: Sequence[Excused]) -> Advice:
    """A prompt's advice rests on its calls since it last followed some, so what has been done is not advised again."""
    result = Advice()
    clocks = _clock_breaks(crossings)
    unit = [*_SUBJECT, "at", "release", "prompt_version"]
    units = signs.group_by(unit).agg(TOTALS).join(clocks.select(*unit, "clock_usd"), on=unit, how="left").fill_null(0)
    units = units.with_columns(pl.col(pl.Categorical).cast(pl.String)).sort(
        *_SUBJECT, "first_at", "release", "prompt_version"
    )
    # Days that only read show no policy, nor do the stragglers of a rollout.
    is_telling = (pl.col("written") + pl.col("guessed") > 0) & (
        pl.col("calls") * 20 >= pl.col("calls").max().over(*_SUBJECT, "at")
    )
    is_deploy = pl.struct(*_SUBJECT, "release", "prompt_version").is_first_distinct()
    units = units.with_columns(is_telling=is_telling, is_deploy=is_deploy)
    end = units.select(pl.col("last_at").max()).item()
    by_subject = clocks.partition_by(_SUBJECT, as_dict=True)
    starts = units.select(pl.struct(_SUBJECT).is_first_distinct().arg_true()).to_series().to_numpy()
    for rows in np.split(units.to_numpy(structured=True), starts[1:]):
        subject = rows[_SUBJECT][0].item()
        labels = {name: value or None for name, value in zip(_SUBJECT, subject, strict=True)}
        result.what_if += [labels | row for row in _what_if(rows)]
        for stretch in excused:
            if stretch[:2] == subject[:2]:
                rows = rows[(rows["last_at"] < stretch.start) | (rows["first_at"] > stretch.end)]
        if len(rows):
            _advise_prompt(result, labels, rows, by_subject.get(subject), end)
    result.advice.sort(key=lambda row: -row["saving_per_month_usd"])
    result.realised.sort(key=lambda row: row["since"], reverse=True)
    return result


def _traffic(rows: Rows) -> Traffic:
    sums = total(rows) | {"versions": len(set(rows["prompt_version"]))}
    return Traffic(str(rows["provider"][0]), str(rows["model"][0]), sums)


def _what_if(rows: Rows) -> Iterator[Row]:
    switch = _policy_switch(rows)
    traffic = replace(_traffic(rows), is_mixed=switch is not None)
    in_force = switch[1] if switch else traffic.policy
    for policy in traffic.offered:
        cost, plan = traffic.cost(policy), traffic.ping_plan
        usd, low, high = (_tidy(amount) for amount in cost) if cost else (None, None, None)
        pings = policy == "keepalive" and cost is not None
        yield {
            "policy": policy,
            "input_cost_usd": usd,
            "input_cost_low_usd": low,
            "input_cost_high_usd": high,
            "actual_input_cost_usd": _tidy(traffic["actual"]),
            "in_force": policy == in_force,
            "ping_interval_s": plan.interval if pings else None,
            "ping_cut_off_s": plan.cut_off if pings else None,
        }


def _advise_prompt(result: Advice, labels: Row, rows: Rows, clocks: pl.DataFrame | None, end: int) -> None:
    since = 0
    for place, topics in _changes(rows):
        before, after = _traffic(rows[:place]), _traffic(rows[place:])
        taken = next((each for each in _proposals(before, rows[:place], clocks) if each.topic in topics), None)
        if taken and after["calls"] >= min(_SETTLED_CALLS, before["calls"] / 4):
            result.realised.append(labels | _realised(taken, before, after, rows[place], end))
        since = max(since, place if taken or "policy" in topics else 0)

    traffic = _traffic(rows[since:])
    if end - traffic["last_at"] > _STALE_AFTER:
        return
    a_month = MONTH / max(traffic["last_at"] - traffic["first_at"], DAY)
    found = [each for each in _proposals(traffic, rows[since:], clocks) if each.saving.usd * a_month >= LEAST_A_MONTH]
    found.sort(key=lambda each: -each.saving.usd)
    result.advice += [labels | _row(each, traffic, a_month, found[0]) for each in found]


def _proposals(traffic: Traffic, rows: Rows, clocks: pl.DataFrame | None) -> list[Proposal]:
    found = proposals.propose(traffic)
    if clocks is not None and traffic["clock_usd"] > 0 and all(each.topic != "changing" for each in found):
        during = clocks.filter(pl.col("at").is_between(rows["at"].min(), rows["at"].max()))
        turn = during["turn"].mode().min()
        assert isinstance(turn, int)
        counts = during["at"].n_unique(), int(during["broke"].sum()), int(during["crossed"].sum())
        found.append(proposals.clock_break(f"{turn // 2:02}:{turn % 2 * 30:02}", *counts, traffic["clock_usd"]))
    return found


def _clock_breaks(crossings: pl.DataFrame) -> pl.DataFrame:
    """The crossings of the one time of day, if a prompt has one, at which conversations break and at no other."""
    turn, broke, crossed = [*_SUBJECT, "turn"], pl.col("broke"), pl.col("crossed")
    struck = (broke >= 0.7 * crossed) & (broke > 0)
    turns = crossings.group_by(turn).agg(
        broke.sum(), crossed.sum(), days=pl.col("at").filter(struck).n_unique(), breaks=broke.filter(struck).sum()
    )
    elsewhere = (broke.sum().over(_SUBJECT) - broke) / (crossed.sum().over(_SUBJECT) - crossed + 1)
    # The odds against that many breaks by chance, at any of the day's 48 turns.
    is_chance = (elsewhere + 0.02) ** pl.col("breaks") > 1e-6
    clear = turns.filter(pl.col("days") >= 2, broke >= 0.5 * crossed, elsewhere < 0.3, ~is_chance)
    chosen = clear.sort("breaks", "turn").unique(_SUBJECT, keep="last").select(turn)
    unit = [*turn, "at", "release", "prompt_version"]
    return (
        crossings.join(chosen, on=turn, how="semi")
        .filter(broke > 0)
        .group_by(unit)
        .agg(broke.sum(), crossed.sum(), clock_usd=pl.col("waste_usd").sum())
    )


def _changes(rows: Rows) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The places since which the policy has been another or some waste has been gone, and the advice so followed."""
    if switch := _policy_switch(rows):
        place, policy = switch
        yield place, ("policy", policy, *(("on", "on_long") if policy != "off" else ()))
    size = rows["off"].cumsum()
    variant = rows["is_deploy"]
    for sign, topic in _SIGNS.items():
        waste = rows[sign].cumsum()
        if len(size) < 2 or waste[-1] <= 0:
            continue
        # Where the waste so far is furthest ahead of its average pace, among the places where a deploy began.
        lead = np.where(variant[1:], waste[:-1] - size[:-1] * waste[-1] / size[-1], 0)
        last = int(lead.argmax())
        rest = size[-1] - size[last]
        is_settled = rows["calls"][last + 1 :].sum() >= _SETTLED_CALLS and (
            topic != "clock" or len(set(rows["at"][last + 1 :])) > 2
        )
        if lead[last] > 0 and is_settled and (waste[-1] - waste[last]) / rest < waste[last] / size[last] / 4:
            yield last + 1, (topic,)


def _policy_switch(rows: Rows) -> tuple[int, str] | None:
    places = rows["is_telling"].nonzero()[0]
    shown = policies(rows)[places]
    differing = (shown != shown[-1:]).nonzero()[0]
    return (int(places[differing[-1] + 1]), str(shown[-1])) if len(differing) else None


def _row(proposal: Proposal, traffic: Traffic, a_month: float, best: Proposal) -> Row:
    saving = proposal.saving
    # Both would save the same tokens.
    overlaps = proposal is not best and (proposal.is_policy or best.is_policy)
    return {
        "action": proposal.action,
        "saving_usd": _tidy(saving.usd),
        "saving_per_month_usd": _tidy(saving.usd * a_month),
        "saving_per_month_low_usd": _tidy(max(saving.low, 0) * a_month),
        "saving_per_month_high_usd": _tidy(saving.high * a_month),
        "share_of_input_cost": _tidy(saving.usd / traffic["actual"]),
        "explanation": proposal.explanation,
        "evidence": proposal.evidence,
        "change": instructions(proposal.topic, traffic.provider, traffic.model),
        "sureness": "low" if traffic["calls"] < _SETTLED_CALLS and proposal.sureness != "high" else proposal.sureness,
        "caveat": proposal.caveat or None,
        "instead_of": best.action if overlaps else None,
        "calls": int(traffic["calls"]),
        "since": to_datetime(traffic["first_at"]),
    }


def _realised(taken: Proposal, before: Traffic, after: Traffic, first: np.void, end: int) -> Row:
    """Both savings are for the traffic since, taking its cost with no cache as the measure of its size."""
    size = after["off"] * MONTH / max(end - after["first_at"], DAY)
    return {
        "action": taken.action,
        "since": to_datetime(after["first_at"]),
        "release": str(first["release"]) or None,
        "prompt_version": str(first["prompt_version"]) or None,
        "calls": int(after["calls"]),
        "predicted_per_month_usd": _tidy(taken.saving.usd / before["off"] * size),
        "realised_per_month_usd": _tidy((before.share("actual", "off") - after.share("actual", "off")) * size),
    }


def _tidy(amount: float) -> float:
    """A sum's last digits depend on the order of adding. Two roundings keep that from tipping one."""
    return round(float(f"{amount:.11g}"), 7)
