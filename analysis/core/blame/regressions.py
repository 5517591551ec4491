"""Rules on each deploy."""

import numpy as np

from analysis.core.blame import repairs, timing
from analysis.core.blame.cells import Mask
from analysis.core.blame.evidence import Situation
from analysis.core.blame.loss import GROUPS, GUILTY_Z, LEAST_SHARE, NEW_MODEL_SHARE, Comparison, Loss
from analysis.core.blame.state import Fault, Ruling
from analysis.core.blame.stints import Stint
from analysis.core.blame.window import Window, tally_of

_BEGAN_HERE_ODDS = 1.5
PASS_CALLS = 40
_DOUBT_CALLS = 1000  # a deploy that looks worse, short of guilt, is held back until it has this many
PASS_SHARE = 0.2  # a pass rules out losing this share of expected reads


def rule(window: Window, stint: Stint, faults: list[Fault]) -> Ruling:
    """Judge one deploy. A fault that it brings or inherits is added to or noted in `faults`."""
    cells = window.cells
    ruling = Ruling(
        name=stint.name,
        variant=stint.variant,
        at=stint.start,
        until=stint.end,
        verdict="too_early",
        reason="first_seen",
        calls=int(cells["calls"][stint.where].sum()),
        input=int(cells["input"][stint.where].sum()),
        hit_rate_after=_hit_rate(window, stint.where),
        warm_up_usd=float(cells["warm_up_usd"][stint.where].sum()) if cells["priced"][stint.where].any() else None,
    )
    inherited = [fault for fault in faults if repairs.inherits(window, stint, fault)]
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
        if inherited and ruling.calls >= PASS_CALLS:
            ruling.verdict, ruling.reason, ruling.fault_started_at = "pass", "inherits", inherited[-1].started_at
        return ruling
    comparison, before = found
    ruling.hit_rate_before = _hit_rate(window, before)
    if overall := comparison.loss("all", stint.where):
        ruling.lost_share, ruling.lost_share_error = overall.share, overall.share_error

    where, loss = _suspect(window, comparison, stint)
    if loss is None or (inherited and not _is_second_fault(comparison, loss, where, before)):
        _rule_innocent(ruling, comparison, stint, overall, bool(inherited))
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


def _is_second_fault(comparison: Comparison, loss: Loss, where: Mask, before: Mask) -> bool:
    """A fault's harm swings with traffic, so a deploy that inherits one is blamed only for making it much worse."""
    calls, load = comparison.cells["calls"], timing.load_of(comparison)
    thinner_by = np.average(load[before], weights=calls[before]) - np.average(load[where], weights=calls[where])
    is_comparable = calls[before].sum() >= 5 * PASS_CALLS and thinner_by < 0.15
    return loss.share >= (0.4 if is_comparable else 0.85)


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


def _rule_innocent(ruling: Ruling, comparison: Comparison, stint: Stint, loss: Loss | None, inherits: bool) -> None:
    baseline = comparison.standard.baseline
    ruling.reason = "few_calls"
    if ruling.calls < PASS_CALLS or ruling.hit_rate_after is None:
        return
    if inherits:
        ruling.verdict, ruling.reason = "pass", "inherits"
    elif sum(baseline.calls) >= PASS_CALLS and (ruling.hit_rate_before or 0) < 0.05:
        ruling.verdict, ruling.reason = "pass", "never_cached"
    elif loss is not None and (ruling.calls >= _DOUBT_CALLS or not _looks_worse(comparison, stint)):
        # A change of size excuses a loss only once there are calls enough to trust the sizes.
        share = loss.share if loss.calls >= 5 * PASS_CALLS else loss.remaining_share
        if share + 2 * loss.share_error < (NEW_MODEL_SHARE if loss.new_model else PASS_SHARE):
            ruling.verdict, ruling.reason = "pass", "healthy"


def _looks_worse(comparison: Comparison, stint: Stint) -> bool:
    losses = (comparison.loss(group, stint.where) for group in GROUPS)
    return any(loss and loss.z >= 1.5 and loss.share >= LEAST_SHARE for loss in losses)
