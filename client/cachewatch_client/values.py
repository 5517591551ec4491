"""Reads SDK objects and dictionaries alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any


def field(source: Any, *names: str) -> Any:
    """The first of these that is there and not null."""
    if source is None:
        return None
    is_mapping = isinstance(source, (dict, Mapping))
    for name in names:
        value = source.get(name) if is_mapping else getattr(source, name, None)
        if value is not None:
            return value
    return None


def plain(value: Any) -> Any:
    """A copy made of JSON's types. An iterator is refused, since reading it would take it from the app."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (dict, Mapping)):
        return {str(name): plain(part) for name, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    if isinstance(value, Iterator):
        raise TypeError("an iterator can be read only once")
    if isinstance(value, type) or callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(exclude_none=True))
    if hasattr(type(value), "to_dict"):
        return plain(type(value).to_dict(value))
    if hasattr(value, "__dict__"):
        return plain({name: part for name, part in vars(value).items() if not name.startswith("_")})
    return str(value)
