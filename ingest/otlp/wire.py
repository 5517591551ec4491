"""What the reader needs of an encoding. Both give messages with the protocol's own field names."""

from collections.abc import Callable, Sequence
from typing import Any

from ingest.otlp.memo import Memo

# An attribute list as its keys and its values, the values still encoded.
Columns = tuple[tuple[Any, ...], Sequence[bytes]]


class Encoding:
    """`value` decodes an AnyValue. Text that cannot be stored stays bytes, so it never passes for a checked label."""

    def __init__(
        self,
        parse: Callable[[bytes], Any],
        columns: Callable[[Any], Columns],
        value: Callable[[bytes], Any],
        hex_id: Callable[[Any], str],
    ) -> None:
        self.parse = parse
        self.columns = columns
        self.value = value
        self.hex_id = hex_id
        self.count = Memo(value, lambda raw: len(raw) + 120).__getitem__


def pair_columns(attributes: Any) -> Columns:
    pairs = attributes or ()
    return tuple([pair.key for pair in pairs]), [bytes(pair.value) for pair in pairs]
