"""What a reader of files yields."""

import msgspec

from ingest.records import Record

CHUNK_SIZE = 20_000


class FileRejection(msgspec.Struct):
    file: str
    line: int  # from 1; 0 for the file as a whole
    field: str
    message: str


class Chunk(msgspec.Struct):
    records: list[Record] = []
    rejected: list[FileRejection] = []

    def __len__(self) -> int:
        return len(self.records) + len(self.rejected)
