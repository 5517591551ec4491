import json
from datetime import UTC

from ingest import files
from ingest.records import BUCKETS, to_datetime

CLAUDE = {"input_tokens": 5, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 70, "output_tokens": 3}


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))
    return path


def read(*paths, **conventions):
    chunks = list(files.read(paths, UTC, conventions=files.Conventions(**conventions)))
    records = [record for chunk in chunks for record in chunk.records]
    return records, [fault for chunk in chunks for fault in chunk.rejected]


def accepted(*paths, **conventions):
    records, rejected = read(*paths, **conventions)
    assert rejected == []
    return records


def buckets(call):
    return tuple(getattr(call, bucket) for bucket in BUCKETS)


def clock(call):
    return f"{to_datetime(call.at):%H:%M:%S}"
