"""Rules on each deploy, and follows a guilty one's fault until it is repaired."""

import math

import numpy as np

from analysis.core.blame import timing
from analysis.core.blame.cells import Mask
from analysis.core.blame.evidence import SLOT, Situation
from analysis.core.blame.loss import GROUPS, Comparison, Loss
from analysis.core.blame.state import Fault, Ruling
from analysis.core.blame.stints import ABSENT_CALLS, Stint, share_of_traffic
from analysis.core.blame.window import Window, tally_of

# In standard errors. High, since every deploy of every prompt is looked at again as each batch arrives.
GUILTY_Z = 4.5
_BEGAN_HERE_ODDS = 1.5
# A fault's harm swings with traffic, so a deploy that inherits one is blamed only for making it much worse.
_SECOND_FAULT_SHARE = 0.4
PASS_CALLS = 40
PASS_SHARE = 0.2  # a pass rules out losing this share of expected reads


def rule(window: Window, stint: Stint, faults: list[Fault]) -> Ruling:
    """Judge one deploy. A fault that it brings or inherits is added to or noted in `faults`."""
    cells = window.cells
    ruling = Ruling(
        name=stint.name,
        variant=stint.variant,
        at=stint.start,
        until=int(cells["last_at"][stint.where].max()),
        verdict="too_early",
        reason="first_seen",
        calls=int(cells["calls"][stint.where].sum()),
        input=int(cells["input"][stint.where].sum()),
        hit_rate_after=_hit_rate(window, stint.where),
        warm_up_usd=float(cells["warm_up_usd"][stint.where].sum()) if cells["priced"][stint.where].any() else None,
    )
    inherited = [fault for fault in faults if _inherits(window, stint, fault)]
    for fault in inherited:
        if fault.kind == "regression":
            fault.carriers.append((stint.variant, stint.start))

    # Like with like: a deploy that lives with a fault is compared with earlier calls that lived with it too.
    alike = ~window.touched_by_any([fault for fault in faults if fault not in inherited and fault.kind != "silence"])
    for fault in inherited:
        alike &= window.touched_by(fault)
    older = alike & (window.stint_number < stint.number)
    found = window.baseline(older & (cells["last_at"] <= stint.start))
    if found is None:
        if inherited:
            ruling.verdict, ruling.reason = "pass", "inherits"
        return ruling
    comparison, before = found
    ruling.hit_rate_before = _hit_rate(window, before)
    if overall := comparison.loss("all", stint.where):
        ruling.lost_share, ruling.lost_share_error = overall.share, overall.share_error

    where, loss = _suspect(window, comparison, stint)
    if loss is None or (inherited and loss.share < _SECOND_FAULT_SHARE):
        _rule_innocent(ruling, comparison, overall, bool(inherited))
    elif _is_its_doing(window, comparison, loss, where, older):
        ruling.verdict, ruling.reason, ruling.fault_started_at = "fail", "broke", stint.start
        faults.append(_new_fault(comparison, stint, loss, where, before))
    else:
        ruling.verdict, ruling.reason = "pass", "not_its_doing"
    if inherited and ruling.verdict != "fail":
        ruling.fault_started_at = inherited[-1].started_at
    return ruling


def _hit_rate(window: Window, where: Mask) -> float | None:
    reported = window.cells[where & (window.cells["situation"] != Situation.UNREPORTED)]
    return float(reported["read"].sum() / reported["input"].sum()) if len(reported) else None


def _inherits(window: Window, stint: Stint, fault: Fault) -> bool:
    if fault.kind == "silence" or fault.started_at >= stint.start or (fault.ended_at or 2**62) <= stint.start:
        return False
    if fault.kind == "drift":
        return True
    loss = _remaining(window.under(fault.standard), fault, stint.where)
    if loss is None:
        # With nothing to go by, it carries on what the latest deploy before it did.
        previous = window.stints[max(stint.number - 1, 0)]
        return bool((window.touched_by(fault) & previous.where).any())
    return loss.remaining_share >= fault.share / 2 or loss.exceeds(GUILTY_Z)


def _remaining(comparison: Comparison, fault: Fault, where: Mask) -> Loss | None:
    struck = np.isin(comparison.cells["grade"], fault.grades)
    return comparison.loss(fault.group, where & struck) or comparison.loss(fault.group, where)


def _suspect(window: Window, comparison: Comparison, stint: Stint) -> tuple[Mask, Loss | None]:
    """The deploy's own loss; or, where deploys come too fast to judge one by one, that of a run which it began."""
    if loss := comparison.worst(stint.where, GUILTY_Z):
        return stint.where, loss
    for group in GROUPS:
        where = _run_begun_by(window, comparison, stint, group)
        if where is not None and (loss := comparison.worst(where, GUILTY_Z + 0.5)):
            return where, loss
    return stint.where, None


def _run_begun_by(window: Window, comparison: Comparison, stint: Stint, group: str) -> Mask | None:
    later = (window.stint_number >= stint.number) & comparison.members(group)
    places = window.stint_number[later] - stint.number
    columns = (comparison.missed, comparison.missed_squared, window.cells["calls"])
    missed, squared, calls = (np.bincount(places, column[later], 1).cumsum() for column in columns)
    strength = missed / np.sqrt(squared + 1)
    last = int(strength.argmax())
    if last == 0 or strength[last] < GUILTY_Z:
        return None
    # For each later deploy, the log odds that the loss began with this one rather than with that one.
    drop = ((missed[last] - missed[:last]) / (calls[last] - calls[:last] + 1)).clip(min=missed[last] / calls[last])
    odds = drop * (missed[:last] - calls[:last] * drop / 2) / (squared[last] / calls[last])
    if odds.min() < _BEGAN_HERE_ODDS:
        return None
    return (window.stint_number >= stint.number) & (window.stint_number <= stint.number + last)


def _is_its_doing(window: Window, comparison: Comparison, loss: Loss, where: Mask, older: Mask) -> bool:
    return not (
        timing.began_later(comparison, loss.group, where)
        or timing.passed_by_itself(comparison, loss.group, where, window.stint_number)
        or timing.began_earlier(comparison, loss, older, int(window.cells["first_at"][where].min()))
        or timing.others_suffered(comparison, loss, where, older)
        or timing.follows_traffic(comparison, loss, where, older)
    )


def _new_fault(comparison: Comparison, stint: Stint, loss: Loss, where: Mask, before: Mask) -> Fault:
    struck = timing.struck(comparison, loss.group, where)
    return Fault(
        kind="regression",
        started_at=stint.start,
        last_at=stint.start,
        deploy=stint.name,
        variant=stint.variant,
        carriers=[(stint.variant, stint.start)],
        standard=comparison.standard,
        group=loss.group,
        share=(comparison.loss(loss.group, struck) or loss).remaining_share or loss.share,
        grades=np.unique(comparison.cells["grade"][struck]).tolist(),
        before=tally_of(comparison, before),
    )


def _rule_innocent(ruling: Ruling, comparison: Comparison, loss: Loss | None, inherits: bool) -> None:
    baseline = comparison.standard.baseline
    ruling.reason = "few_calls"
    if ruling.calls < PASS_CALLS or ruling.hit_rate_after is None:
        return
    if inherits:
        ruling.verdict, ruling.reason = "pass", "inherits"
    elif sum(baseline.calls) >= PASS_CALLS and (ruling.hit_rate_before or 0) < 0.05:
        ruling.verdict, ruling.reason = "pass", "never_cached"
    elif loss and loss.share + 2 * loss.share_error < (0.5 if loss.new_model else PASS_SHARE):
        ruling.verdict, ruling.reason = "pass", "healthy"


def close_if_repaired(window: Window, fault: Fault, ruled_until: int) -> None:
    """Deploys after `ruled_until` have yet to be ruled on, and count neither way."""
    cells, comparison = window.cells, window.under(fault.standard)
    sick = window.touched_by(fault)
    if not sick.any():
        last_sick, share = fault.last_at, 1.0
    elif recovery := _recovery(window, comparison, fault, sick):
        fault.ended_at = fault.last_at = recovery
        return
    else:
        last_sick, share = int(cells["last_at"][sick].max()), share_of_traffic(cells, sick)
    if last_sick >= window.end:
        return
    ruled = np.array([stint.start <= ruled_until for stint in window.stints])[window.stint_number]
    afterwards = ruled & ~sick & (cells["last_at"] > last_sick)
    loss = _remaining(comparison, fault, afterwards)
    if loss is None or cells["calls"][afterwards & (cells["first_at"] > last_sick)].sum() * share < ABSENT_CALLS:
        return
    if not _is_repaired(loss, fault):
        return
    numbers = window.stint_number[afterwards]
    # The deploy that took over first, leaving aside a straggler of an older one.
    soon = cells["calls"][afterwards].cumsum() - cells["calls"][afterwards] < 2 * ABSENT_CALLS
    repair = window.stints[np.bincount(numbers[soon], cells["calls"][afterwards][soon]).argmax()]
    fault.last_at = last_sick
    fault.ended_at = repair.start if repair.start > fault.started_at else last_sick
    fault.fixed_by = repair.name if repair.start > fault.started_at else _rolled_back_to(repair, fault)


def _is_repaired(loss: Loss, fault: Fault) -> bool:
    # Had the fault gone on, its calls would have scattered at least this much.
    error = max(loss.share_error, math.sqrt(fault.share * max(1 - fault.share, 0.25) / loss.calls))
    return loss.remaining_share < fault.share / 2 and (fault.share - loss.remaining_share) / error >= 3.5


def _rolled_back_to(repair: Stint, fault: Fault) -> str:
    release, version = repair.variant
    return version if release == fault.variant[0] else release


def _recovery(window: Window, comparison: Comparison, fault: Fault, sick: Mask) -> int | None:
    """When a fault that has lasted went away with no deploy, as when a flag is switched off."""
    if not (sick & comparison.members(fault.group)).any():
        return None
    slots, missed, calls = comparison.by_slot(fault.group, sick)
    whole = comparison.loss(fault.group, sick)
    assert whole is not None
    last = int(slots[(missed - calls * fault.share * whole.due / 3).cumsum().argmax()])
    during, since = sick & (window.slot <= last), sick & (window.slot > last)
    lasted = since.any() and window.slot[since][-1] - last >= 12
    if (
        (last + 1) * SLOT <= window.end
        and lasted
        and timing.clearly_less(comparison.loss(fault.group, since), comparison.loss(fault.group, during), z=6)
    ):
        return int(window.cells["last_at"][during].max())
    return None
