"""What the readers of files yield."""

import msgspec

from ingest.errors import Invalid
from ingest.limits import MAX_MEGABYTES
from ingest.records import Record

CHUNK_SIZE = 20_000
TOO_LONG = f"is over the limit of {MAX_MEGABYTES} MB"

# The line on which an entry of a file begins, and its JSON or the reason why it has none.
Entry = tuple[int, bytes | Invalid]


class BadFile(Invalid):
    """The fault is the file's, not one record's."""

    def __init__(self, problem: str) -> None:
        super().__init__("The file", problem)
        self.field = ""


class FileRejection(msgspec.Struct):
    file: str
    line: int  # from 1; 0 for the file as a whole
    field: str
    message: str
    source: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Chunk(msgspec.Struct):
    records: list[Record] = []
    rejected: list[FileRejection] = []

    def __len__(self) -> int:
        return len(self.records) + len(self.rejected)
