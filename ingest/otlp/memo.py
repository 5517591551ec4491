from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_MOST_BYTES = 8 * 2**20


class Memo(dict[K, V]):
    """A function's results. A hit runs no Python code, and the bound is on bytes, since senders choose the keys."""

    def __init__(self, compute: Callable[[K], V], weigh: Callable[[K], int]) -> None:
        self._compute = compute
        self._weigh = weigh
        self._weight = 0

    def __missing__(self, key: K) -> V:
        weight = self._weigh(key)
        self._weight += weight
        if self._weight > _MOST_BYTES:
            self.clear()
            self._weight = weight
        value = self[key] = self._compute(key)
        return value
