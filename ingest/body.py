"""Cuts a request's body into the JSON of each record, so that a bad record spoils no other."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from ingest.limits import MAX_BYTES, MAX_MEGABYTES, MAX_RECORDS

_GZIP_MAGIC = b"\x1f\x8b"
# The quick split keeps every item, so it is not given an array that may hold millions.
_MOST_COMMAS = 1_000_000
_LINE = re.compile(rb"\S[^\n]*")
_ONE_LINE_OBJECT = re.compile(rb"^[ \t]*\{.*\}[ \t\r]*$", re.MULTILINE)
_SPACE = re.compile(r"[ \t\r\n]*")
_array = msgspec.json.Decoder(list[msgspec.Raw])
_value = msgspec.json.Decoder(msgspec.Raw)
_skipper = json.JSONDecoder(object_pairs_hook=len, parse_int=len, strict=False)


class TooLarge(Exception):
    pass


class Unreadable(Exception):
    """The body cannot be cut into records, so none is taken."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"A request may hold at most {MAX_MEGABYTES} MB, after decompression. Send smaller batches.")


def check_count(records: int) -> None:
    if records > MAX_RECORDS:
        raise TooLarge(f"A request may hold at most {MAX_RECORDS:,} records. Send smaller batches.")


def unpack(body: bytes) -> bytes:
    if body.startswith(_GZIP_MAGIC):
        body = _inflate(body)
    check_size(len(body))
    return body


def split(body: bytes) -> list[bytes]:
    """The records of an object, an array or JSON Lines, gzipped or not."""
    body = unpack(body).removeprefix(codecs.BOM_UTF8).strip()
    if not body:
        raise Unreadable("The body is empty. Send a JSON object, an array or JSON Lines.")
    texts = list(islice(_items(body) if _is_array(body) else _objects(body), MAX_RECORDS + 1))
    check_count(len(texts))
    return texts


def _inflate(body: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"The body is not valid gzip: {error}.") from None


def _is_array(body: bytes) -> bool:
    """A stray first line of JSON Lines, such as "[INFO] starting", does not make one."""
    return body.startswith(b"[") and (body.endswith(b"]") or body[1:].lstrip().startswith(b"{"))


def _objects(body: bytes) -> Iterator[bytes]:
    if _is_one_value(body) or not _ONE_LINE_OBJECT.search(body):
        return iter([body])
    return (line[0] for line in _LINE.finditer(body))


def _is_one_value(body: bytes) -> bool:
    with suppress(msgspec.DecodeError, RecursionError):
        _value.decode(body)
        return True
    return False


def _items(body: bytes) -> Iterator[bytes]:
    if body.count(b",") <= _MOST_COMMAS:
        with suppress(msgspec.DecodeError, RecursionError):
            return map(bytes, _array.decode(body))
    return _items_one_by_one(body)


def _items_one_by_one(body: bytes) -> Iterator[bytes]:
    """Slower, but it can stop early, and it passes over a NaN or broken text, which are one record's fault."""
    text = body.decode("latin-1")  # one character a byte
    mark = 0  # the bracket or comma before the next item
    try:
        while True:
            start = _after_space(text, mark + 1)
            _, end = _skipper.raw_decode(text, start)
            yield body[start:end]
            mark = _after_space(text, end)
            if text[mark : mark + 2] == "]":
                return
            if not text.startswith(",", mark):
                raise json.JSONDecodeError("Expecting a comma or the end", text, mark)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise Unreadable(f"The array is not valid JSON: {cause} at byte {error.pos + 1}.") from None
    except RecursionError:
        raise Unreadable("The array is nested too deeply.") from None


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start
