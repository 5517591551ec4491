"""Cuts a request's body into the JSON of each record, so that a bad record spoils no other."""

import codecs
import json
import re
import threading
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice

import msgspec

from ingest.limits import MAX_BYTES, MAX_CALLS, MAX_MEGABYTES, MAX_PARTS, MAX_RECORDS, MAX_SPANS

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS
_GZIP_STEP = 2**16
_LARGE_BYTES = 2**20
_large_reader = threading.Lock()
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


def check_calls(calls: int) -> None:
    if calls > MAX_CALLS:
        raise TooLarge(f"A request may hold at most {MAX_CALLS:,} calls and advisor passes. Send smaller batches.")


def check_spans(spans: int) -> None:
    if spans > MAX_SPANS:
        raise TooLarge(f"A request may hold at most {MAX_SPANS:,} spans or log records. Send smaller batches.")


def check_parts(parts: int) -> None:
    if parts > MAX_PARTS:
        raise TooLarge(f"A request may hold at most {MAX_PARTS:,} fields and items. Send smaller batches.")


def check_json_parts(body: bytes) -> None:
    """Decoding takes up to a hundred bytes for each. Marks inside text count too, which spares a parse."""
    if len(body) > MAX_PARTS:
        check_parts(sum(map(body.count, (b",", b"{", b"["))))


@contextmanager
def in_turn(body: bytes) -> Iterator[None]:
    """Large bodies are read one at a time, to bound memory. Under the interpreter lock, that costs no speed."""
    with _large_reader if len(body) > _LARGE_BYTES else nullcontext():
        try:
            yield
        except (TooLarge, Unreadable) as refusal:
            # Or what was decoded would outlive the turn.
            traceback.clear_frames(refusal.__traceback__)
            raise


def unpack(body: bytes) -> bytes:
    if body.startswith(_GZIP_MAGIC):
        body = _inflate(body)
    check_size(len(body))
    return body


def split(body: bytes) -> list[bytes]:
    """The records of an object, an array or JSON Lines."""
    check_json_parts(body)
    body = body.removeprefix(codecs.BOM_UTF8).strip()
    if not body:
        raise Unreadable("The body is empty. Send a JSON object, an array or JSON Lines.")
    texts = list(islice(_items(body) if _is_array(body) else _objects(body), MAX_RECORDS + 1))
    check_count(len(texts))
    return texts


def _inflate(body: bytes) -> bytes:
    """Not by the gzip module, which spends many seconds on a body of padding or of empty members."""
    plain = bytearray()
    at, end = 0, len(body.rstrip(b"\0"))
    for _ in range(MAX_RECORDS):
        member = zlib.decompressobj(_GZIP_FORMAT)
        while not member.eof:
            if not (piece := body[at : at + _GZIP_STEP]):
                raise Unreadable("The body is not valid gzip: it was cut short.")
            try:
                plain += member.decompress(piece, MAX_BYTES + 1 - len(plain))
            except zlib.error as error:
                raise Unreadable(f"The body is not valid gzip: {error}.") from None
            check_size(len(plain))
            at += len(piece) - len(member.unused_data)
        if at >= end:
            return bytes(plain)
    raise TooLarge(f"A request may hold at most {MAX_RECORDS:,} gzip members. Send smaller batches.")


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
