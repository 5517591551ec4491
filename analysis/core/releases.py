"""Gives calls the release and prompt version that deploy records imply."""

import polars as pl

DEPLOY_SCHEMA = pl.Schema(
    {"at": pl.Int64} | dict.fromkeys(("environment", "service", "release", "prompt", "prompt_version"), pl.String)
)


def label(calls: pl.DataFrame, deploys: pl.DataFrame) -> pl.DataFrame:
    """A call's own tag wins. A deploy that names no environment or no service is for all of them."""
    deploys = deploys.sort(DEPLOY_SCHEMA.names())
    calls = _fill(calls, "release", deploys.filter(pl.col("release") != ""), [])
    return _fill(calls, "prompt_version", deploys.filter(pl.col("prompt_version") != ""), ["prompt"])


def _fill(calls: pl.DataFrame, name: str, deploys: pl.DataFrame, also_by: list[str]) -> pl.DataFrame:
    if deploys.is_empty():
        return calls
    keys = ["environment", "service", *also_by]
    reaches = [(pl.col(f"{key}_named") == "") | (pl.col(f"{key}_named") == pl.col(key)) for key in keys]
    timeline = (
        calls.select(keys)
        .unique()
        .join(deploys, how="cross", suffix="_named", maintain_order="right")
        .filter(reaches)
        .select(*keys, "at", deployed=name)
    )
    deployed = calls.select(*keys, "at").join_asof(timeline, on="at", by=keys, check_sortedness=False)["deployed"]
    return calls.with_columns(pl.when(pl.col(name) != "").then(name).otherwise(deployed.fill_null("")).alias(name))


def in_force_from(deploys: pl.DataFrame, start: int) -> pl.DataFrame:
    """Leave out the deploys that a later one for the same place had replaced by a time."""
    is_past = pl.col("at") <= start
    place = pl.struct("environment", "service", "prompt", pl.col("release") == "", is_past)
    return deploys.sort(DEPLOY_SCHEMA.names()).filter(~is_past | place.is_last_distinct())
