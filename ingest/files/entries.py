"""Tells each entry's format by its content, and gives a time and an id to the records that have none."""

import json
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import xxhash

from ingest import otlp
from ingest.calls import advisor_id
from ingest.errors import Invalid
from ingest.files import bedrock_log, claude_code, codex, responses
from ingest.files.chunks import Chunk, Entry, FileRejection
from ingest.files.occurrences import Occurrences
from ingest.files.values import Values, first, text
from ingest.parse import SENT, Parser, is_plain
from ingest.records import Call, Record, TaskEnd
from ingest.sent import SentCall
from ingest.times import EARLIEST

SOURCE = "file"
OTLP_SOURCE = "otlp-file"
_ENTRIES_AT_ONCE = 2_000
_EXPORTS = ("resourceSpans", "resourceLogs", "resourceMetrics", "resource_spans", "resource_logs")
_REMARKS = (b"#", b"//", b"```")
_LISTS = ("data", "calls", "records", "responses", "results", "items")


class _Likely(SentCall, gc=False):
    """A call of ours, unless it has one of these fields of a provider's response."""

    object: Any = None
    created: Any = None
    created_at: Any = None


_decode_likely = msgspec.json.Decoder(_Likely, strict=False).decode


class EntryReader:
    """Reads one file after another, since a log may replay what an earlier one held."""

    def __init__(self, zone: tzinfo, horizon: int) -> None:
        parser = partial(Parser, zone, horizon=horizon)
        self._parser = parser(SOURCE)
        self._bedrock = parser(bedrock_log.SOURCE)
        self._transcripts = claude_code.Transcripts(parser(claude_code.SOURCE))
        self._rollouts = codex.Rollouts(parser(codex.SOURCE))

    def read(self, entries: Iterator[Entry], name: str) -> Iterator[Chunk]:
        self._name = name
        self._latest: int | None = None  # the time of the last record that gave one
        occurrences = Occurrences()
        at_end = False
        while not at_end:
            self._chunk = chunk = Chunk()
            self._hashes: list[int] = []
            self._unnamed: list[Sequence[Any]] = []
            at_end = True
            for number, entry in islice(entries, _ENTRIES_AT_ONCE):
                at_end = False
                self._add(number, entry)
                if len(chunk.records) >= _ENTRIES_AT_ONCE:
                    break
            self._give_ids(occurrences)
            chunk.records += self._transcripts.release(at_end=at_end) + self._rollouts.release(at_end=at_end)
            yield chunk

    def _add(self, number: int, entry: bytes | Invalid) -> None:
        if not isinstance(entry, bytes):
            return self._reject(number, entry, SOURCE)
        try:
            sent = _decode_likely(entry)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return self._add_other(number, entry)
        try:
            if sent.type in (None, "call") and sent.model and (sent.usage or sent.tokens):
                if sent.object or sent.created or sent.created_at:
                    return self._add_other(number, entry)
                records = self._parser.build(sent, plain=is_plain(entry))
            elif sent.type in ("task", "deploy"):
                records = self._parser.from_json(entry)
            else:
                return self._add_other(number, entry)
            self._keep(number, entry, records, bool(sent.timestamp))
        except Invalid as error:
            self._reject(number, error, SOURCE)

    def _add_other(self, number: int, entry: bytes) -> None:
        if entry.startswith(_REMARKS):
            return
        source = SOURCE
        try:
            line = self._load(entry)
            if text(line, "type").lower() in SENT:
                self._keep_values(number, entry, self._parser, line)
            elif any(name in line for name in _EXPORTS):
                source = OTLP_SOURCE
                self._add_export(number, entry)
            elif bedrock_log.claims(line):
                source = bedrock_log.SOURCE
                self._keep_values(number, entry, self._bedrock, bedrock_log.as_record(line))
            elif codex.claims(line):
                source = codex.SOURCE
                self._rollouts.add(line)
            elif self._transcripts.claims(line):
                source = claude_code.SOURCE
                self._transcripts.add(line)
            elif isinstance(listed := first(line, *_LISTS), list) and "model" not in line:
                for item in listed:
                    self._add(number, json.dumps(item).encode())
            elif not responses.is_unbilled(line):
                self._keep_values(number, entry, self._parser, responses.as_record(line))
        except Invalid as error:
            self._reject(number, error, source)
        except RecursionError:
            self._reject(number, Invalid("", "is nested too deeply"), source)

    def _load(self, entry: bytes) -> Values:
        try:
            line = json.loads(entry.decode(errors="surrogateescape"))
        except ValueError:
            line = None
        if isinstance(line, list) and all(isinstance(item, dict) for item in line):
            return {"records": line}
        if not isinstance(line, dict):
            self._parser.decode(entry)  # for the API's own words on what is wrong
            raise Invalid("", "must be a JSON object")
        return line

    def _add_export(self, number: int, entry: bytes) -> None:
        records, rejections = otlp.read_json(entry, self._parser.zone, OTLP_SOURCE, self._parser.horizon)
        for record in records:
            self._keep(number, entry, [record], True)
        for each in rejections:
            self._chunk.rejected.append(FileRejection(self._name, number, each.field, each.message, OTLP_SOURCE))

    def _keep_values(self, number: int, entry: bytes, parser: Parser, values: Values) -> None:
        self._keep(number, entry, parser.from_values(values), bool(values.get("timestamp")))

    def _keep(self, number: int, entry: bytes, records: Sequence[Record], is_timed: bool) -> None:
        head = records[0]
        if is_timed:
            self._latest = head.at
        else:
            records = [_placed(record, self._latest, number) for record in records]
        self._chunk.records += records
        if isinstance(head, Call) and not head.id:
            self._hashes.append(xxhash.xxh3_64_intdigest(entry))
            self._unnamed.append(records)

    def _reject(self, number: int, error: Invalid, source: str) -> None:
        self._chunk.rejected.append(FileRejection(self._name, number, error.field, error.message, source))

    def _give_ids(self, occurrences: Occurrences) -> None:
        for calls, content, before in zip(self._unnamed, self._hashes, occurrences.add(self._hashes), strict=True):
            calls[0].id = f"line-{content:x}-{before}"
            for number in range(1, len(calls)):
                calls[number].id = advisor_id(calls[0].id, number)


def _placed(record: Record, latest: int | None, line: int) -> Record:
    """Time a record that gave no time by its place in the file, so that a second import finds it again."""
    if isinstance(record, Call):
        record.at = latest or record.at  # its id makes it a repeat at any time
        return record
    if isinstance(record, TaskEnd):
        # An end's time only orders its task's outcomes.
        return TaskEnd(at=(latest or EARLIEST) + line, task=record.task, outcome=record.outcome)
    raise Invalid("timestamp", "is required for a deploy in a file")
