"""A sender that retries until it is acknowledged, and never after: a record lost since then stays lost."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPException
from typing import NamedTuple

from cachewatch.simulator import DAY, SONNET, Build, Deploy, Fault, Prompt, Story, agent, chat
from tests.processes import wait_for

_BATCH = 50


@cache
def batches():
    """Four days, which span two blocks, with a deploy that breaks caching on the third."""
    build = Build(SONNET, 1500, 5000, 300)
    prompts = [Prompt("main", chat, 200, build), Prompt("helper", agent, 20, build)]
    deploys = [Deploy(DAY, "good"), Deploy(2.5 * DAY, "guilty", faults={"main": Fault(volatile="call")})]
    records = Story(prompts, deploys, 4 * DAY).records()
    found = []
    for kind in ("deploy", "call", "task"):
        chosen = [record for record in records if record.get("type", "call") == kind]
        found += [(f"{kind}s", chosen[start : start + _BATCH]) for start in range(0, len(chosen), _BATCH)]
    return sorted(found, key=lambda batch: batch[1][0]["timestamp"])


class Keys(NamedTuple):
    ingest: str
    read: str

    @classmethod
    def made_in(cls, installation):
        return cls(*map(installation.key, cls._fields))


class Sender:
    def __init__(self, server, keys):
        self.server = server
        self.ingest_key, self.read_key = keys
        self._unsent = list(batches())

    def send(self, share, midway=lambda: None):
        """Send a share of the records on four connections. `midway` runs while some of them are in flight."""
        count = round(share * len(batches()))
        chosen, self._unsent = self._unsent[:count], self._unsent[count:]
        assert chosen
        with ThreadPoolExecutor(4) as pool:
            sent = [pool.submit(wait_for, lambda batch=batch: self.offer(batch)) for batch in chosen]
            sent[len(sent) // 3].result()
            midway()
            for each in sent:
                each.result()

    def send_the_rest(self):
        self.send(1)

    def offer(self, batch=None):
        """Whether it was acknowledged. By default, a batch of calls that is also sent in its turn."""
        to, records = batch or next(batch for batch in batches() if batch[0] == "calls")
        try:
            with self.server.request(f"/api/v1/{to}", records, self.ingest_key) as answer:
                text = answer.read()
        except (OSError, HTTPException) as error:
            assert not isinstance(getattr(error, "reason", error), TimeoutError), "the server hung"
            return False
        assert answer.status == 200 or (answer.status in (429, 503) and int(answer.headers["Retry-After"])), text
        return answer.status == 200

    def read(self, path):
        with self.server.request(f"/api/v1/{path}", key=self.read_key) as answer:
            assert answer.status == 200, answer.read()
            return json.loads(answer.read(), parse_float=lambda text: round(float(text), 6))

    def settle(self):
        wait_for(lambda: not self.read("summary")["pending"])

    def results(self):
        """Without the findings' ids, which depend on what was seen first."""
        self.settle()
        return {
            "summary": self.read("summary?group_by=prompt,release"),
            "series": self.read("series?interval=hour"),
            "findings": [finding | {"id": None} for finding in self.read("findings")["findings"]],
        }
