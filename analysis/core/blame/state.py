"""What blame carries from one day to the next for one prompt."""

from typing import Literal

import msgspec

from analysis.core.blame.cells import Variant
from analysis.core.blame.curve import Curve
from analysis.core.blame.loss import Standard
from analysis.core.blame.tally import Tally


class Fault(msgspec.Struct, kw_only=True):
    kind: Literal["regression", "drift", "silence"]  # silence: the counters stopped arriving
    started_at: int
    last_at: int
    ended_at: int | None = None
    deploy: str = ""
    variant: Variant = ("", "")
    carriers: list[tuple[Variant, int]] = []  # the guilty variant and those that inherit its fault, each since when
    fixed_by: str = ""
    standard: Standard
    group: str  # of calls, where the loss is clearest
    share: float  # of that group's expected reads
    grades: list[int] = []  # the grades of call that a regression struck; `share` is of those
    before: Tally
    after: Tally = msgspec.field(default_factory=Tally)
    curve: Curve = msgspec.field(default_factory=Curve)
    counted_until: int = 0  # the slot before which its cells are in `after`


class Ruling(msgspec.Struct, kw_only=True):
    """The verdict on one deploy for one prompt."""

    name: str
    variant: Variant
    at: int
    until: int  # its last call that was looked at
    verdict: Literal["pass", "fail", "too_early"]
    reason: Literal["broke", "healthy", "inherits", "not_its_doing", "never_cached", "first_seen", "few_calls"]
    calls: int
    input: int
    hit_rate_before: float | None = None
    hit_rate_after: float | None = None
    lost_share: float | None = None
    lost_share_error: float | None = None
    warm_up_usd: float | None = None
    fault_started_at: int | None = None


decode_faults = msgspec.msgpack.Decoder(list[Fault]).decode
