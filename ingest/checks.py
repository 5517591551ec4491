"""Checks that several kinds of record share."""

import re

import msgspec

from ingest.errors import Invalid

OUTCOMES = ("completed", "failed")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def one_of(field: str, value: str, choices: tuple[str, ...]) -> str:
    choice = value.strip().lower()
    if choice not in choices:
        raise Invalid(field, f"must be {', '.join(choices[:-1])} or {choices[-1]}")
    return choice


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def check_text(record: msgspec.Struct) -> None:
    """Refuse the text that a database cannot hold."""
    for name, value in zip(record.__struct_fields__, msgspec.structs.astuple(record), strict=True):
        if value and type(value) is str and _UNSTORABLE.search(value):
            raise Invalid(_sent_name(name), "holds a NUL character or text that is not valid Unicode")


def _sent_name(name: str) -> str:
    if name == "message_hashes":
        return "fingerprint.messages"
    return f"fingerprint.{name.removesuffix('_hash')}" if name.endswith("_hash") else name
