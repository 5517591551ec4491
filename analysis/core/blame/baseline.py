"""How much calls of each sort and size used to read, and so what later calls would have read had nothing changed."""

import msgspec
import numpy as np

from analysis.core.blame.cells import SITUATIONS, SIZE_CLASSES, Cells, Values, find, totals
from analysis.core.blame.evidence import Situation

_LEAST_CALLS = 3  # of one sort, to say anything about it
_SHRINKAGE = 4  # a size class with this many calls leans half on its sort's line


class Baseline(msgspec.Struct):
    """Means per call. A sort is a model and a situation; a grade is a sort and a size class."""

    sorts: list[int]
    calls: list[float]
    potential: list[float]
    read: list[float]
    written: list[float]
    blank: list[float]  # the share that read nothing
    slope: list[float]  # tokens read for each further token of potential
    unread_rate: list[float]  # what a token that was not read cost, against the base price
    grades: list[int]
    grade_potential: list[float]
    grade_read: list[float]
    usual_model: int


class Forecast:
    """A baseline laid over cells."""

    def __init__(self, baseline: Baseline, cells: Cells) -> None:
        sorts, calls = np.array(baseline.sorts), cells["calls"]
        # A new model is held to the standard of the usual one.
        self.new_model = ~np.isin(cells["sort"] // SITUATIONS, sorts // SITUATIONS)
        sort = np.where(self.new_model, baseline.usual_model * SITUATIONS + cells["situation"], cells["sort"])
        place, known = find(sorts, sort)
        self.sort, self.baseline_calls = place, np.array(baseline.calls)
        self.known = known & (self.baseline_calls[place] >= _LEAST_CALLS)
        self.usual_written = np.array(baseline.written)[place] * calls
        self.usual_blank = np.array(baseline.blank)[place] * calls
        self.usual_read = np.array(baseline.read)[place] * calls
        self.usual_unread = np.array(baseline.potential)[place] * calls - self.usual_read

        grades, grade = np.array(baseline.grades), sort * SIZE_CLASSES + cells["size_class"]
        near, seen = find(grades, grade)
        beyond = cells["potential"] - np.array(baseline.grade_potential)[near] * calls
        read = np.array(baseline.grade_read)[near] * calls + np.array(baseline.slope)[place] * beyond
        # Calls smaller than any before have lost some of their prefix, and kept their tails.
        shrunk = ~seen & (grade < grades[near])
        read = np.minimum(read, cells["potential"] - self.usual_unread * shrunk).clip(min=0)
        self.read: Values = np.where(self.known, read, cells["read"])

        read_rate = cells["all_read_units"] / cells["input"]
        unread_rate = np.array(baseline.unread_rate)[place]
        self.paid: Values = cells["read"] * read_rate + cells["unread_units"]
        would_pay = self.read * read_rate + (cells["input"] - self.read) * unread_rate
        # Another model's write premium says nothing about this one's.
        own_rate = cells["unread_units"] / np.maximum(cells["input"] - cells["read"], 1)
        same_rates = self.paid - (self.read - cells["read"]) * (own_rate - read_rate)
        self.extra: Values = np.where(self.known, self.paid - np.where(self.new_model, same_rates, would_pay), 0)


def fit(cells: Cells) -> Baseline | None:
    cells = cells[cells["situation"] < Situation.WARM_UP]
    if not len(cells):
        return None
    calls, potential, read = cells["calls"], cells["potential"], cells["read"]
    sorts, (n, x, y, xx, xy, unread, unread_units, written, blank) = totals(
        cells["sort"],
        *(calls, potential, read, potential**2 / calls, potential * read / calls),
        *(cells["input"] - read, cells["unread_units"], cells["written"], cells["blank"]),
    )
    spread = xx - x**2 / n
    # Where sizes hardly vary, the slope leans on the plain ratio.
    prior = (0.05 * x / n) ** 2
    slope = ((xy - x * y / n + prior * y / x) / (spread + prior)).clip(0, 1)

    grades, (grade_n, grade_x, grade_y) = totals(cells["grade"], calls, potential, read)
    of_sort = np.searchsorted(sorts, grades // SIZE_CLASSES)
    on_line = (y / n)[of_sort] + slope[of_sort] * (grade_x / grade_n - (x / n)[of_sort])
    grade_read = (grade_y + _SHRINKAGE * on_line.clip(0, grade_x / grade_n)) / (grade_n + _SHRINKAGE)
    models, (model_calls,) = totals(sorts // SITUATIONS, n)
    return Baseline(
        sorts=sorts.tolist(),
        calls=n.tolist(),
        potential=(x / n).tolist(),
        read=(y / n).tolist(),
        written=(written / n).tolist(),
        blank=(blank / n).tolist(),
        slope=slope.tolist(),
        unread_rate=((unread_units + 1) / (unread + 1)).tolist(),
        grades=grades.tolist(),
        grade_potential=(grade_x / grade_n).tolist(),
        grade_read=grade_read.tolist(),
        usual_model=int(models[model_calls.argmax()]),
    )
