"""Counts the fields of a protobuf export before it is parsed, since two bytes can become a message of a hundred."""

from google.protobuf.descriptor import Descriptor

from ingest.body import Unreadable, check_parts, check_spans
from ingest.limits import MAX_PARTS

# The first byte of every repeated field that the reader parses, also where the tag is padded to two bytes.
_REPEATED_TAGS = bytes(number << 3 | 2 | padded for number in (1, 2, 6, 9, 11) for padded in (0, 0x80))
_HARMLESS = 500_000
_ITEMS = ("Span", "LogRecord")
_VARINT, _LENGTH = 0, 2
_WIDTHS = {1: 8, 5: 4}


def check(export: Descriptor, body: bytes) -> None:
    """Walking is slow, so it is kept for the rare body that may hold very many messages."""
    if len(body) > 2 * _HARMLESS and len(body) - len(body.translate(None, _REPEATED_TAGS)) > _HARMLESS:
        try:
            _walk(export, body)
        except IndexError:
            raise Unreadable("The body is not an OTLP export in protobuf.") from None


def _walk(export: Descriptor, body: bytes) -> None:
    at = items = 0
    end, fields = len(body), _fields(export, {})
    around: list[tuple[int, dict]] = []
    for _ in range(MAX_PARTS):
        while at >= end:
            if not around:
                return
            end, fields = around.pop()
        tag, at = _varint(body, at)
        if tag & 7 == _LENGTH:
            length, at = _varint(body, at)
            inner, is_item = fields.get(tag >> 3, (None, False))
            if is_item:
                check_spans(items := items + 1)
            if inner and length:
                around.append((end, fields))
                end, fields = at + length, inner
            else:
                at += length
        elif tag & 7 == _VARINT:
            _, at = _varint(body, at)
        else:
            at += _WIDTHS.get(tag & 7, 0)
    check_parts(MAX_PARTS + 1)


def _fields(message: Descriptor, known: dict[str, dict]) -> dict:
    """By number, each field that holds a message: that message's own such fields, and whether it is an item."""
    if message.name not in known:
        known[message.name] = {}
        for field in message.fields:
            if inner := field.message_type:
                known[message.name][field.number] = _fields(inner, known), inner.name in _ITEMS
    return known[message.name]


def _varint(body: bytes, at: int) -> tuple[int, int]:
    if (value := body[at]) < 0x80:
        return value, at + 1
    value = 0
    for place in range(10):
        value |= (body[at + place] & 0x7F) << 7 * place
        if body[at + place] < 0x80:
            return value, at + place + 1
    raise IndexError
