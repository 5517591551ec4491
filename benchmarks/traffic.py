"""A large shop's traffic: 50 prompts in 10 services, and five or six deploys a day that reach them all."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from random import Random

import msgspec

from cachewatch.simulator import (
    DAY,
    GEMINI,
    GPT,
    OPUS,
    Build,
    Deploy,
    Fault,
    Prompt,
    Story,
    agent,
    approvals,
    chat,
    document_job,
    single_shot,
)

SERVICES = 10
CALLS_A_DAY = 111_111
DEPLOYS_A_DAY = 500 / 90
_PROMPTS = [
    Prompt("support", chat, 690, Build(tools=3000, system=9000), route="/chat", tenants=1000, completion=0.86),
    Prompt("refunds", approvals, 110, Build(tools=2400), route="/refunds", tenants=1000, completion=0.92),
    Prompt("review", agent, 70, Build(OPUS, 9000, 6500), route="/reviews", completion=0.78),
    Prompt("search", single_shot, 3300, Build(GPT), route="/search", tenants=1000),
    Prompt("invoices", document_job, 150, Build(GEMINI, system=2600), route="/invoices", tenants=1000),
]
_OWN_TO_A_SERVICE = ("id", "prompt", "conversation", "task", "tenant")


def one_service(days, seed=0):
    rng = Random(seed)
    times = sorted(rng.uniform(0, days * DAY) for _ in range(round(days * DEPLOYS_A_DAY)))
    broken = len(times) - 8
    deploys = [
        Deploy(at, f"r{number:03}", faults={"support": Fault(volatile="call")} if number == broken else {})
        for number, at in enumerate(times)
    ]
    return Story(_PROMPTS, deploys, days * DAY, datetime.now(UTC) - timedelta(days=days), seed).records()


def records(days, seed=0):
    """In order of time. One service is simulated and the others repeat it under their own names, which is quicker."""
    for record in one_service(days, seed):
        if record.get("type") == "deploy":
            yield record
            continue
        for number in range(SERVICES):
            own = {name: f"{record[name]}-{number}" for name in _OWN_TO_A_SERVICE if name in record}
            yield record | own | {"service": f"service-{number}"}


def write(path, days):
    encoder, remaining = msgspec.json.Encoder(), records(days)
    with path.open("wb") as file:
        while chunk := list(islice(remaining, 10_000)):
            file.write(encoder.encode_lines(chunk))
