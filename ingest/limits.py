"""The limits on what is sent, and the types that enforce them while decoding."""

from typing import Annotated

from msgspec import Meta

MAX_RECORDS = 10_000
MAX_CALLS = 50_000  # that a request's records stand for, since each advisor pass is a call
MAX_SPANS = 200_000  # of any kind; those that are calls count as records too
MAX_PARTS = 3_000_000  # fields and items, at any depth; real data reaches the size limit first
MAX_BACKLOG = 20_000_000  # a project's calls that wait to be filed
MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_LABEL = 200
MAX_TEXT = 2_000
MAX_TOKENS = 10**9
MAX_USD = 10**6
MAX_SECONDS = 366 * 24 * 3600
MAX_ADVISORS = 100
KEPT_MESSAGE_HASHES = 32

Label = Annotated[str, Meta(max_length=MAX_LABEL)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Count = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
Dollars = Annotated[float, Meta(ge=0, le=MAX_USD)]
Seconds = Annotated[int, Meta(ge=0, le=MAX_SECONDS)]
Milliseconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS * 1000)]
