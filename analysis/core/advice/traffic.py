"""One prompt's calls on one model over some stretch, and what they would have cost under each policy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.advice.replay import PING_PLANS
from ingest.records import SECOND

_RULES = ["writes", "offers_long", "short_life", "long_life", "minimum", "last_at"]
_FIRSTS = ["first_at", "least_input"]
TOTALS = [pl.col(pl.Float64).sum(), pl.col(_RULES).max(), pl.col(_FIRSTS).min()]

Rows = NDArray[Any]  # records of such totals, which suit many small steps better than a frame


def policies(totals: Any) -> NDArray[np.str_]:
    """The policy that each row of totals was made under."""
    signs = {
        "off": totals["guessed"] > 0.5 * totals["calls"],
        "keepalive": totals["pings"] > 0.02 * totals["calls"],
        "long": totals["written_long"] > 0.5 * totals["written"],
    }
    return np.select(list(signs.values()), list(signs), "short")


def total(rows: Rows) -> dict[str, Any]:
    """`TOTALS`, for records."""
    summed = [name for name, (kind, *_) in (rows.dtype.fields or {}).items() if kind == np.float64]
    return {
        **{name: float(rows[name].sum()) for name in summed},
        **{name: rows[name].max().item() for name in _RULES},
        **{name: rows[name].min().item() for name in _FIRSTS},
    }


class Estimate(NamedTuple):
    usd: float
    low: float
    high: float

    def saved_from(self, cost: float) -> "Estimate":
        return Estimate(cost - self.usd, cost - self.high, cost - self.low)


class PingPlan(NamedTuple):
    interval: int  # seconds, after a reply or the last ping
    cut_off: int  # seconds


@dataclass(frozen=True)
class Traffic:
    """`sums` holds the columns of `signs.gather`."""

    provider: str
    model: str
    sums: dict[str, Any]
    is_mixed: bool = False  # the policy changed during it

    def __getitem__(self, name: str) -> Any:
        return self.sums[name]

    def share(self, part: str, whole: str = "calls") -> float:
        return float(self[part] / self[whole]) if self[whole] else 0.0

    @cached_property
    def policy(self) -> str:
        """The one in force."""
        return str(policies(self.sums))

    @property
    def offered(self) -> list[str]:
        return ["off", "short", *(["long"] if self["offers_long"] else []), "keepalive"]

    @property
    def has_hidden_histories(self) -> bool:
        return self.share("hidden") > 0.1

    @property
    def prefix_is_plain(self) -> bool:
        """With caching off, inputs that crowd just above the shortest one show where the shared prefix ends."""
        return self.share("near_floor", "opens") >= 0.08

    def cost(self, policy: str) -> Estimate | None:
        """None where the counters cannot tell."""
        if policy == self.policy and policy != "keepalive" and not self.is_mixed:
            return Estimate(self["actual"], self["actual"], self["actual"])
        if policy != "off" and self.has_hidden_histories:
            return None
        least = self[f"keepalive_{self._best_plan}" if policy == "keepalive" else policy]
        doubt = self["guessed_usd"] * {"off": 0, "long": 1.6 if self.share("in_threads") > 0.5 else 1}.get(policy, 1)
        # With caching off, nothing shows where the marks would go, or whether histories are edited.
        slack = 0.05 * least * self.share("guessed") * (policy != "off")
        # The shortest input bounds the prefix from above. Where inputs crowd there, it is all but the prefix itself.
        return Estimate(
            least + doubt * (0.015 if self.prefix_is_plain else 0.6),
            least - slack,
            least + 2 * slack + doubt * (0.2 if self.prefix_is_plain else 1),
        )

    @property
    def ping_plan(self) -> PingPlan:
        interval, cut_off = PING_PLANS[self._best_plan]
        return PingPlan(*(round(self["short_life"] * share / SECOND) for share in (interval, cut_off)))

    @property
    def _best_plan(self) -> int:
        return min(range(len(PING_PLANS)), key=lambda number: self[f"keepalive_{number}"])
