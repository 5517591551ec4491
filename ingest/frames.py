"""Calls as a frame, and frames as the bytes that the database keeps."""

import io

import msgspec
import polars as pl

from ingest.records import BUCKETS, Call

# Frames here are small, and the streaming engine costs more to start than it saves.
pl.Config.set_engine_affinity("in-memory")

_TYPES: dict[object, type[pl.DataType]] = {
    str: pl.String,
    bool: pl.Boolean,
    float | None: pl.Float64,
}
_FIELDS = msgspec.structs.fields(Call)
SCHEMA = pl.Schema({field.name: _TYPES.get(field.type, pl.Int64) for field in _FIELDS})
_DEFAULTS = [pl.col(field.name).fill_null(field.default) for field in _FIELDS if isinstance(field.default, str | bool)]

INPUT = pl.sum_horizontal(bucket for bucket in BUCKETS if bucket != "output")
_CONTENT = [name for name in SCHEMA if name not in ("at", "id", "timed")]


def from_lines(lines: bytes) -> pl.DataFrame:
    return pl.read_ndjson(lines, schema=SCHEMA).with_columns(_DEFAULTS)


def pack(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()


def unpack(data: bytes | memoryview, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(bytes(data), columns=columns)


def in_order(calls: pl.DataFrame) -> pl.DataFrame:
    """By time. At one instant the call that read least comes first, as the likelier writer; then by content."""
    if calls["at"].n_unique() == calls.height:
        return calls.sort("at")
    return calls.sort("at", "cache_read", INPUT, pl.struct(_CONTENT).hash(), "id")


def standing(calls: pl.DataFrame) -> pl.DataFrame:
    """One call for each id: the one with more tokens, then the earlier, then the first by content."""
    repeated = calls["id"].is_duplicated()
    if not repeated.any():
        return calls
    ranked = calls.filter(repeated).sort(-pl.sum_horizontal(BUCKETS), "at", *_CONTENT, "timed")
    return pl.concat([calls.filter(~repeated), ranked.unique("id", keep="first")])
