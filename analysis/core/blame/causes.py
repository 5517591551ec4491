"""Names a fault's cause from how its calls differ from those before."""

from analysis.core.blame.evidence import LAYERS
from analysis.core.blame.state import Fault
from analysis.core.blame.tally import Tally


def cause_of(fault: Fault) -> str:
    if fault.kind == "silence":
        return "counters_missing"
    before, after = fault.before, fault.after
    lost = max(after["expected"] - after["read"], 1)
    reads_nothing = _rise(before, after, "blank") > 0.6
    if reads_nothing and _is_below_minimum(before, after):
        return "below_minimum"
    if _rise(before, after, "idle") > 0.5 * _rise(before, after, "blank") > 0.05:
        return "caching_off"
    if _rise(before, after, "overtook") * after["calls"] > lost / 2:
        return "cold_fan_out"
    lost_long_writes = (
        (before.ratio("written_long", "written") or 0) > 0.5 > (after.ratio("written_long", "written") or 0)
    )
    follows, paused = lost_share(after, "follow"), lost_share(after, "paused")
    if (follows or 0) < 0.1 and (lost_long_writes or (paused or 0) > 0.3 > 3 * (lost_share(after, "open") or 0)):
        return "ttl_shortened"
    if _rise(before, after, "stalled") * after["calls"] > lost / 2:
        return "history_not_cached"
    if fault.kind == "drift" and not layer_of(fault):
        return "unknown"
    return _changing_part(fault)


def _changing_part(fault: Fault) -> str:
    before, after = fault.before, fault.after
    if layer := layer_of(fault):
        return "history_rewritten" if layer == "messages" else "prefix_changes"
    opens, follows = lost_share(after, "open"), lost_share(after, "follow")
    if follows is None or follows < 0.05:
        # Without conversations, a history cannot be told from a prefix unless calls stop reading altogether.
        one_prefix = max(fault.standard.baseline.slope) < 0.3 or follows is not None
        return "prefix_changes" if one_prefix or _rise(before, after, "blank") > 0.1 else "unknown"
    if opens is not None and after["open_calls"] >= 5:
        return "prefix_changes" if opens > max(0.12, follows / 6) else "history_rewritten"
    prefix = before.ratio("open_read", "open_calls")
    if prefix is None:
        return "unknown"
    return "prefix_changes" if after["follow_read"] / after["follow_calls"] < 0.9 * prefix else "history_rewritten"


def layer_of(fault: Fault) -> str:
    """The earliest layer that fingerprints or the provider show to change more often than it did; else empty."""
    rises = {layer: _rise(fault.before, fault.after, layer) for layer in LAYERS}
    return next((layer for layer, rise in rises.items() if rise > max(0.03, max(rises.values()) / 2)), "")


def lost_share(tally: Tally, group: str) -> float | None:
    kept = tally.ratio(f"{group}_read", f"{group}_expected")
    return None if kept is None else 1 - kept


def _rise(before: Tally, after: Tally, name: str) -> float:
    return (after.ratio(name) or 0) - (before.ratio(name) or 0)


def _is_below_minimum(before: Tally, after: Tally) -> bool:
    """The smallest call shrank by about what the prefix lost."""
    readers = before["open_calls"] - before["open_blank"]
    prefix = min(before["open_read"] / readers, before.least_input) if readers else before.least_input
    shrunk = prefix - max(before.least_input - after.least_input, 0)
    return shrunk < 1.1 * after.minimum and (shrunk < 0.9 * prefix or after.minimum > before.minimum)
