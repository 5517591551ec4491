from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Occurrences:
    """Counts how often each 64-bit hash has been seen, in eight bytes a sighting."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []  # each sorted, and longer than the next

    def add(self, hashes: Sequence[int]) -> list[int]:
        """For each hash, how many times it came before."""
        given = np.array(hashes, dtype=np.uint64)
        order = given.argsort(kind="stable")
        run = given[order]
        before = np.arange(len(run)) - run.searchsorted(run)
        for earlier in self._runs:
            before += earlier.searchsorted(run, side="right") - earlier.searchsorted(run)
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        if len(run):
            self._runs.append(run)
        counts = np.empty_like(before)
        counts[order] = before
        return list(counts.tolist())
