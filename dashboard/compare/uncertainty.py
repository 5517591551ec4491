"""Intervals for figures of calls that are not independent: a bootstrap over blocks of time.

Calls of one conversation, or of one bad hour at the provider, rise and fall together. Long blocks keep them together.
"""

import math
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BLOCKS = 12
MIN_BLOCKS = 6
MIN_OBSERVATIONS = 30
_DRAWS = 1000
_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float | None
    error: float | None = None  # None with too little data
    blocks: int = 0


class Difference(NamedTuple):
    value: float
    margin: float | None  # half of the 95% interval

    @property
    def is_clear(self) -> bool:
        return (
            self.margin is not None and abs(self.value) > self.margin and not math.isclose(self.value, 0, abs_tol=1e-12)
        )


def ratio(top: Array, bottom: Array, observations: float) -> Estimate:
    """The ratio of two sums, each given for every stretch of time in order."""
    if not bottom.sum():
        return Estimate(None)
    value = float(top.sum() / bottom.sum())
    blocks = _blocks(np.column_stack([top, bottom]), bottom)
    if len(blocks) < MIN_BLOCKS or observations < MIN_OBSERVATIONS:
        return Estimate(value)
    tops, bottoms = _resampled(blocks).T
    return Estimate(value, _error(tops / bottoms, len(blocks)), len(blocks))


def percentile(counts: Array, values: Array, rank: int) -> Estimate:
    """`counts` has a histogram over the ascending `values` for every stretch of time."""
    if not counts.sum():
        return Estimate(None)

    def of(histograms: Array) -> Array:
        running = histograms.cumsum(axis=1)
        return values[(running * 100 >= running[:, -1:] * rank).argmax(axis=1)]

    value = float(of(counts.sum(axis=0, keepdims=True))[0])
    blocks = _blocks(counts, counts.sum(axis=1))
    # A tail needs some calls beyond it.
    if len(blocks) < MIN_BLOCKS or counts.sum() < max(MIN_OBSERVATIONS, 500 / (100 - rank)):
        return Estimate(value)
    # The histogram's bins are 2% wide.
    return Estimate(value, math.hypot(_error(of(_resampled(blocks)), len(blocks)), value / 100), len(blocks))


def difference(a: Estimate, b: Estimate) -> Difference | None:
    if a.value is None or b.value is None:
        return None
    if a.error is None or b.error is None:
        return Difference(b.value - a.value, None)
    return Difference(b.value - a.value, _student(min(a.blocks, b.blocks) - 1) * math.hypot(a.error, b.error))


def distance(a: dict[object, float], b: dict[object, float]) -> float:
    """The share of one mix that would have to move to make it the other."""
    whole_a, whole_b = sum(a.values()), sum(b.values())
    return sum(abs(a.get(key, 0) / whole_a - b.get(key, 0) / whole_b) for key in {*a, *b}) / 2


def _blocks(rows: Array, weights: Array) -> Array:
    """Neighbouring rows added up into blocks of about equal weight. None is without weight."""
    used = np.flatnonzero(weights)
    places = ((weights.cumsum() - weights / 2)[used] * BLOCKS / weights.sum()).astype(int)
    starts = used[np.unique(places, return_index=True)[1]]
    starts[0] = 0
    return np.add.reduceat(rows, starts)


def _resampled(blocks: Array) -> Array:
    # Not a matrix product, whose threads would spin for far longer than this takes.
    return np.asarray(np.einsum("db,b...->d...", _draws(len(blocks)), blocks))


@cache
def _draws(count: int) -> Array:
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS).astype(np.float64)


def _error(draws: Array, blocks: int) -> float:
    return float(draws.std()) * math.sqrt(blocks / (blocks - 1))


def _student(freedom: int) -> float:
    """Student's t at 97.5%, by the Cornish-Fisher expansion: within 1% from five degrees of freedom."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
