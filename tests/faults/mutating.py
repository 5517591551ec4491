"""Seeded damage to good input. Many of the odd values are legal, so that they reach the analysis."""

import json

from ingest.limits import MAX_LABEL, MAX_SECONDS, MAX_TOKENS, MAX_USD
from ingest.times import EARLIEST

NUMBERS = [0, 1, -1, -0.0, 0.5, 5e-324, 1e308, 2**31, 2**63, 2**64, 10**400, float("nan"), float("inf")]
NUMBERS += [MAX_TOKENS, MAX_SECONDS, MAX_SECONDS * 1000, MAX_USD, EARLIEST / 10**6, 1_760_000_000]
TEXTS = ["", " ", "\0", "\ud800", "\n", "\x1f", "\u2028", "..", "/", "a/b?c#d%", "<b>'\"", "{}", "%s", "(*", "^.*$"]
TEXTS += ["😀" * MAX_LABEL, "x" * 3000, "null", "NaN", "1e999", "-0", "9" * 5000, "²", "failed", "keepalive", "batch"]
TEXTS += ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2020-01-01", "2025-13-45", "gpt-5", "compaction"]
OTHERS = [None, True, False, [], {}, [[]], [None], [{}], {"": {}}, json.loads("[" * 200 + "]" * 200)]
_BYTES = [b"\0", b"\xff", b"\r", b"\n", b'"', b"\\", b",", b";", b"{", b"}", b"[", b"]", b"\\ud800", b"[" * 3000]


def mutated(rng, value):
    """A copy with one part replaced, dropped or repeated."""
    if isinstance(value, dict | list) and value and rng.random() < 0.95:
        copy = value.copy()
        place = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        luck = rng.random()
        if luck < 0.06:
            del copy[place]
        elif luck < 0.12 and isinstance(copy, list):
            copy.append(mutated(rng, copy[place]))
        else:
            copy[place] = mutated(rng, copy[place])
        return copy
    alike = TEXTS if isinstance(value, str) else NUMBERS
    return rng.choice(rng.choice([alike, alike, alike, NUMBERS, TEXTS, OTHERS]))


def variant(rng, value):
    for _ in range(rng.randint(1, 3)):
        value = mutated(rng, value)
    return value


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 8, 60, len(data)])
        data[start:end] = rng.choice([b"", rng.randbytes(1), rng.choice(_BYTES), data[start:end] * 2])
    return bytes(data)
