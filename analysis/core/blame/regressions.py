"""Rules on each deploy, and follows a guilty one's fault until it is repaired."""

import numpy as np

from analysis.core.blame import timing
from analysis.core.blame.cells import Mask
from analysis.core.blame.evidence import SLOT, Situation
from analysis.core.blame.loss import Comparison, Loss
from analysis.core.blame.state import Fault, Ruling
from analysis.core.blame.stints import ABSENT_CALLS, Stint, share_of_traffic
from analysis.core.blame.window import Window, tally_of

# In standard errors. High, since every deploy of every prompt is looked at again as each batch arrives.
GUILTY_Z = 4.5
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
    older = alike & (window.stint_number < window.stint_number[stint.where][0])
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
    if loss is None:
        _rule_innocent(ruling, comparison, overall, bool(inherited))
    elif _is_its_doing(comparison, loss, where, older, stint):
        ruling.verdict, ruling.reason, ruling.fault_started_at = "fail", "broke", stint.start
        faults.append(
            Fault(
                kind="regression",
                started_at=stint.start,
                last_at=stint.start,
                deploy=stint.name,
                variant=stint.variant,
                carriers=[(stint.variant, stint.start)],
                standard=comparison.standard,
                group=loss.group,
                share=loss.share,
                before=tally_of(comparison, before),
            )
        )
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
    loss = window.under(fault.standard).loss(fault.group, stint.where)
    if loss is None:
        # With nothing to go by, it carries on what the latest deploy before it did.
        previous = window.stints[max(window.stint_number[stint.where][0] - 1, 0)]
        return bool((window.touched_by(fault) & previous.where).any())
    return loss.share >= fault.share / 2 or loss.exceeds(GUILTY_Z)


def _suspect(window: Window, comparison: Comparison, stint: Stint) -> tuple[Mask, Loss | None]:
    """The deploy's own loss; or, where deploys come too fast to judge one by one, that of a run which it began."""
    if loss := comparison.worst(stint.where, GUILTY_Z):
        return stint.where, loss
    first = int(window.stint_number[stint.where][0])
    later = (window.stint_number >= first) & comparison.members("all")
    places = window.stint_number[later] - first
    missed, calls = (
        np.bincount(places, comparison.missed[later], 1),
        np.bincount(places, window.cells["calls"][later], 1),
    )
    last = int((missed.cumsum() / np.sqrt(calls.cumsum() + 1)).argmax())
    if last == 0 or missed[0] <= 0:
        return stint.where, None
    where = (window.stint_number >= first) & (window.stint_number <= first + last)
    if (loss := comparison.worst(where, GUILTY_Z + 0.5)) is None:
        return where, None
    # For each later deploy: the log odds that the loss began here, not there.
    drop = missed[: last + 1].sum() / calls[: last + 1].sum()
    rest = (missed[: last + 1][::-1].cumsum() / (calls[: last + 1][::-1].cumsum() + 1))[::-1][1:].clip(min=drop)
    odds = rest * (missed.cumsum()[:last] - calls.cumsum()[:last] * rest / 2) / max(loss.error**2 * loss.calls / 3, 0.1)
    return where, loss if odds.min() >= 1.5 else None


def _is_its_doing(comparison: Comparison, loss: Loss, where: Mask, older: Mask, stint: Stint) -> bool:
    return (
        timing.fills_its_run(comparison, loss.group, where)
        and not timing.began_earlier(comparison, loss, older, stint.start)
        and not timing.others_suffered(comparison, loss, where, older)
        and not timing.is_daily(comparison, loss, where, older)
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
    loss = comparison.loss(fault.group, afterwards)
    if loss is None or cells["calls"][afterwards & (cells["first_at"] > last_sick)].sum() * share < ABSENT_CALLS:
        return
    if loss.share >= fault.share / 2 or (fault.share - loss.share) / loss.share_error < 3:
        return
    numbers = window.stint_number[afterwards]
    # The deploy that took over first, leaving aside a straggler of an older one.
    soon = cells["calls"][afterwards].cumsum() - cells["calls"][afterwards] < 2 * ABSENT_CALLS
    repair = window.stints[np.bincount(numbers[soon], cells["calls"][afterwards][soon]).argmax()]
    fault.last_at = last_sick
    fault.ended_at = repair.start if repair.start > fault.started_at else last_sick
    fault.fixed_by = repair.name if repair.start > fault.started_at else _rolled_back_to(repair, fault)


def _rolled_back_to(repair: Stint, fault: Fault) -> str:
    release, version = repair.variant
    return version if release == fault.variant[0] else release


def _recovery(window: Window, comparison: Comparison, fault: Fault, sick: Mask) -> int | None:
    """When a fault that has lasted went away with no deploy, as when a flag is switched off."""
    if fault.started_at >= window.start or not (sick & comparison.members(fault.group)).any():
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
