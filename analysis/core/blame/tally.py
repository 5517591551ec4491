"""Running sums over a fault's calls, or over the calls before it, from which its cause and price are told."""

import msgspec
import numpy as np

from analysis.core.blame.cells import Mask, Values
from analysis.core.blame.evidence import LAYERS, Situation
from analysis.core.blame.loss import Comparison

_PLAIN = ("calls", "input", "read", "written", "written_long", "blank", "idle", "stalled", "overtook", *LAYERS)


class Tally(msgspec.Struct):
    sums: dict[str, float] = {}
    least_input: int = 2**62
    minimum: int = 0  # the model's

    def __getitem__(self, name: str) -> float:
        return self.sums.get(name, 0.0)

    def ratio(self, part: str, whole: str = "calls") -> float | None:
        return self[part] / self[whole] if self[whole] > 0 else None

    def add(self, comparison: Comparison, where: Mask, extra: Values) -> None:
        """`extra` is what each cell cost beyond the baseline, in base-price tokens."""
        cells, expected = comparison.cells, comparison.forecast.read
        reported = where & (cells["situation"] != Situation.UNREPORTED)
        settled = reported & (cells["situation"] != Situation.WARM_UP)
        unit_usd = cells["base_usd"] / cells["input"]
        terms = {name: cells[name][settled if name in LAYERS else reported] for name in _PLAIN}
        terms |= {
            "unreported": cells["calls"][where & ~reported],
            "priced": cells["priced"][reported],
            "expected": expected[reported],
            "cost_usd": (comparison.forecast.paid * unit_usd)[reported],
            "extra_usd": (extra * unit_usd)[reported],
        }
        for group in ("follow", "open", "paused"):
            chosen = where & comparison.members(group)
            terms |= {f"{group}_{name}": cells[name][chosen] for name in ("calls", "read", "blank")}
            terms[f"{group}_expected"] = expected[chosen]
        self.sums = {name: self[name] + float(values.sum()) for name, values in terms.items()}
        self.least_input = int(np.min(cells["least_input"][reported], initial=self.least_input))
        self.minimum = int(np.max(cells["minimum"][reported], initial=self.minimum))
