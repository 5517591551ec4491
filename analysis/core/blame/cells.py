"""One prompt's cells as a NumPy record array, which suits thousands of small steps better than a frame."""

from typing import Any

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from analysis.core.blame.evidence import LINE, VARIANT
from ingest.courtesy import give_way

Cells = NDArray[Any]
Mask = NDArray[np.bool_]
Places = NDArray[np.intp]
Values = NDArray[np.float64]
BySlot = tuple[NDArray[Any], Values, Values]  # slots, the bad calls in each, and all calls in each
Variant = tuple[str, str]  # release and prompt version
Line = tuple[str, str, str]  # environment, service and prompt

SITUATIONS = 16
SIZE_CLASSES = 64


def split(evidence: pl.DataFrame) -> dict[Line, tuple[Cells, list[Variant]]]:
    """Each prompt's cells in time order, and the variants that their `variant` numbers stand for.

    `sort` joins a cell's model and situation in one number, and `grade` adds its size class.
    """
    model_numbers = {model: xxhash.xxh32_intdigest(model.encode()) for model in evidence["model"].unique()}
    model_numbers.setdefault("", 0)  # with no evidence and so no numbers, Polars would leave the column as text
    keys = [*LINE, "slot", *VARIANT, "model", "situation", "size_class"]
    # A block's edge can cut a cell in two.
    merged = evidence.group_by(keys).agg(
        pl.col(pl.Float64).sum(), pl.col("first_at", "least_input").min(), pl.col("last_at", "minimum").max()
    )
    give_way()
    sort = pl.col("model").replace_strict(model_numbers, return_dtype=pl.Int64) * SITUATIONS + pl.col("situation")
    merged = merged.sort(keys).with_columns(sort=sort, grade=sort * SIZE_CLASSES + pl.col("size_class"))
    found = {}
    for (environment, service, prompt), rows in merged.partition_by(LINE, as_dict=True).items():
        give_way()
        variants = rows.select(VARIANT).unique(maintain_order=True).with_row_index("variant")
        numbers = rows.join(variants, on=VARIANT, maintain_order="left").select(pl.exclude(pl.String))
        numbers = numbers.cast({pl.Int8: pl.Int64, pl.UInt32: pl.Int64})
        found[environment, service, prompt] = numbers.to_numpy(structured=True), variants.select(VARIANT).rows()
    return found


def totals(keys: NDArray[Any], *columns: Values) -> tuple[NDArray[Any], list[Values]]:
    """The distinct keys in order, and each column summed by key."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, [np.bincount(places, column, len(distinct)).astype(np.float64) for column in columns]


def find(keys: NDArray[Any], wanted: NDArray[Any]) -> tuple[Places, Mask]:
    """The place of the key nearest to each wanted one, and whether it is that very key."""
    right = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    left = (right - 1).clip(min=0)
    places = np.where(np.abs(keys[left] - wanted) < np.abs(keys[right] - wanted), left, right)
    return places, keys[places] == wanted
