"""The one validation. Every reader hands its records to a `Parser`, as JSON or as plain Python values."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal

import msgspec

from ingest.body import check_calls
from ingest.calls import build_calls
from ingest.checks import OUTCOMES, check_text, one_of
from ingest.errors import Invalid, explain
from ingest.records import Deploy, Record, TaskEnd, to_micros
from ingest.sent import Sent, SentCall, SentDeploy, SentTaskEnd
from ingest.times import read_time

RecordType = Literal["call", "task", "deploy"]
SENT: dict[str, type[Sent]] = {"call": SentCall, "task": SentTaskEnd, "deploy": SentDeploy}

_DECODERS = {name: msgspec.json.Decoder(sent, strict=False) for name, sent in SENT.items()}
_NUMBERS = frozenset(
    {"timestamp", "cache_ttl", "ttft_ms", "duration_ms", "cost_usd", "usage", "providerMetadata", "tokens"}
)
_BACKSLASH = ord("\\")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\x00-\x1f][^\s\x00-\x1f]*", re.IGNORECASE)


class Rejection(msgspec.Struct):
    """A refused record. `index` counts from 0, and `field` is empty when no one field is at fault."""

    index: int
    field: str
    message: str


class Parser:
    """Turns one sent record into the records to store, or raises `Invalid`.

    `expects` is the type of every record, or None to let each record's `type` choose.
    A record without a timestamp is given `now`. A call that started before `horizon` is refused.
    """

    def __init__(
        self, zone: tzinfo, source: str, expects: RecordType | None = None, now: int | None = None, horizon: int = 0
    ) -> None:
        self.zone = zone
        self.source = source
        self.horizon = horizon
        self.expects = expects
        self.now = to_micros(datetime.now(UTC)) if now is None else now
        self._decode = _DECODERS[expects or "call"].decode

    def from_json(self, text: bytes) -> Sequence[Record]:
        return self.build(self.decode(text), plain=is_plain(text))

    def from_values(self, values: Mapping[str, Any]) -> Sequence[Record]:
        """For readers of other formats. Numbers may be given as text, and labels as numbers."""
        return self.build(self._convert(values))

    def batch(
        self, texts: Iterable[bytes], read: Callable[[bytes], Iterable[Record]] | None = None
    ) -> tuple[list[Record], list[Rejection]]:
        """`read` is for records in another form than ours."""
        read = read or self.from_json
        records: list[Record] = []
        rejected = []
        for index, text in enumerate(texts):
            try:
                records += read(text)
                check_calls(len(records))
            except Invalid as error:
                rejected.append(Rejection(index, error.field, error.message))
        return records, rejected

    def decode(self, text: bytes) -> Sent:
        try:
            sent = self._decode(text)
            if sent.type is None or type(sent) is SENT[name := self._type_of(sent.type)]:
                return sent
            return _DECODERS[name].decode(text)
        except (ValueError, msgspec.DecodeError, RecursionError):
            # The slow way takes numbers as labels, and can name the field that holds a NaN or broken text.
            return self._convert(load(text))

    def build(self, sent: Sent, *, plain: bool = False) -> Sequence[Record]:
        """`plain` promises text with no NUL or lone surrogate, which saves looking at each field."""
        if sent.timestamp == "":
            sent.timestamp = None
        at = self.now if sent.timestamp is None else read_time(sent.timestamp, self.zone, self.now)
        records: Sequence[Record]
        if isinstance(sent, SentCall):
            if at < self.horizon:
                raise Invalid("timestamp", "is older than this project keeps raw calls")
            records = build_calls(sent, at, self.source)
        elif isinstance(sent, SentTaskEnd):
            records = [_task_end(sent, at)]
        else:
            assert isinstance(sent, SentDeploy)
            records = [_deploy(sent, at)]
        if not plain:
            for record in records:
                check_text(record)
        return records

    def _type_of(self, given: Any) -> str:
        """Any other `type`, such as a provider's "message", is an unknown field."""
        name = given.lower() if isinstance(given, str) else ""
        if name not in SENT:
            return self.expects or "call"
        if self.expects and name != self.expects:
            raise Invalid("type", f"says that this is a {name}; post it to /api/v1/{name}s")
        return name

    def _convert(self, values: Any) -> Sent:
        if not isinstance(values, Mapping):
            raise Invalid("", "must be a JSON object")
        sent = SENT[self._type_of(values.get("type"))]
        try:
            known = {name: values[name] for name in sent.__struct_fields__ if name in values}
            given = {name: value if name in _NUMBERS else _as_text(value) for name, value in known.items()}
            return msgspec.convert(given, sent, strict=False)
        except msgspec.ValidationError as error:
            raise explain(error) from None
        except (ValueError, OverflowError, RecursionError):
            raise Invalid("", "holds broken text, a number out of range or too deep a nesting") from None


def is_plain(text: bytes) -> bool:
    """Whether this JSON is sure to hold no NUL or lone surrogate."""
    return text.isascii() and _BACKSLASH not in text


def load(text: bytes) -> Any:
    try:
        return json.loads(text.decode(errors="surrogateescape"))
    except RecursionError:
        raise Invalid("", "is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise Invalid("", f"is not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except ValueError:
        raise Invalid("", "holds a number with too many digits") from None


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_text(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_as_text(part) for part in value]
    # Only a finite number differs from itself by zero.
    return str(value) if type(value) in (int, float) and value - value == 0 else value


def _task_end(sent: SentTaskEnd, at: int) -> TaskEnd:
    if not sent.task:
        raise Invalid("task", "is required")
    return TaskEnd(at=at, task=sent.task, outcome=one_of("outcome", sent.outcome or "", OUTCOMES))


def _deploy(sent: SentDeploy, at: int) -> Deploy:
    if not sent.release and not (sent.prompt and sent.prompt_version):
        raise Invalid("release", "is required, or `prompt` and `prompt_version` in its place")
    if sent.url and not _WEB_ADDRESS.fullmatch(sent.url):
        raise Invalid("url", "must be an http:// or https:// address, with no spaces")
    return Deploy(
        at=at,
        timed=sent.timestamp is not None,
        release=sent.release or "",
        prompt=sent.prompt or "",
        prompt_version=sent.prompt_version or "",
        environment=sent.environment or "",
        service=sent.service or "",
        url=sent.url or "",
        description=sent.description or "",
    )
