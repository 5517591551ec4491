from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from cachewatch.simulator import play, records, traffic
from cachewatch.simulator.app import Deploy, Prompt, timeline
from cachewatch.simulator.records import ALL_TAGS, USUAL_TAGS, Record
from cachewatch.simulator.workloads import DAY


@dataclass(frozen=True)
class Story:
    """Prompts, their traffic and their deploys. Equal stories give equal records."""

    prompts: Sequence[Prompt]
    deploys: Sequence[Deploy] = ()
    length: float = DAY
    start: datetime = datetime(2026, 10, 5, tzinfo=UTC)  # a Monday
    seed: int = 0
    environment: str = "production"
    first_release: str = "v1"
    outage: Callable[[float], float] = lambda _: 0.0  # the provider's extra share of misses, by seconds since the start

    def __post_init__(self) -> None:
        named = {name for deploy in self.deploys for name in (*deploy.edits, *deploy.faults, *deploy.fixes)}
        if unknown := named - {prompt.name for prompt in self.prompts}:
            raise ValueError(f"Deploys name prompts that the story lacks: {sorted(unknown)}")

    def moment(self, seconds: float) -> datetime:
        return self.start + timedelta(seconds=seconds)

    def records(self, tags: Collection[str] = USUAL_TAGS) -> list[Record]:
        """Calls, task ends and deploys in order of time, with only the optional fields named in `tags`."""
        if unknown := set(tags) - ALL_TAGS:
            raise ValueError(f"Unknown tags: {sorted(unknown)}")
        tags, epoch = set(tags), self.start.timestamp()
        # Keeps the ids of different stories apart.
        run = records.digest((self.seed, epoch, self.environment))[:6]
        found = list(self._deploy_records()) if "deploys" in tags else []
        for prompt in self.prompts:
            for served in self._served(prompt):
                found.append(records.call(served, epoch, self.environment, run, tags))
                if "task" in tags and (end := records.task_end(served, epoch, run)):
                    found.append(end)
        untagged = {"environment", "service"} - tags
        for record in found:
            for tag in untagged:
                record.pop(tag, None)
        return sorted(found, key=lambda record: record["timestamp"])

    def without_faults(self) -> "Story":
        return replace(self, deploys=[replace(deploy, faults={}) for deploy in self.deploys])

    def input_cost_usd(self) -> dict[str, float]:
        return {
            prompt.name: sum(each.request.running.build.model.input_cost(each.tokens) for each in self._served(prompt))
            for prompt in self.prompts
        }

    def extra_cost_usd(self) -> dict[str, float]:
        """What the faults truly cost each prompt: the same traffic and luck, played with and without them."""
        healthy = self.without_faults().input_cost_usd()
        return {name: cost - healthy[name] for name, cost in self.input_cost_usd().items()}

    def _served(self, prompt: Prompt) -> Iterator[play.Served]:
        rng = Random(f"{self.seed} {prompt.name}")
        conversations = traffic.conversations(rng, prompt, self.start.timestamp(), self.length)
        timed = play.requests(prompt, conversations, timeline(prompt, self.first_release, self.deploys))
        return play.serve((request for request in timed if request.at < self.length), self.outage)

    def _deploy_records(self) -> Iterator[Record]:
        for deploy in self.deploys:
            moment = records.timestamp(self.start.timestamp() + deploy.at)
            for names in self._deployed(deploy):
                record = {"type": "deploy", "timestamp": moment, "environment": self.environment, **names}
                yield {name: value for name, value in (record | {"description": deploy.description}).items() if value}

    def _deployed(self, deploy: Deploy) -> Iterator[Record]:
        if deploy.release:
            for service in [deploy.service] if deploy.service else sorted({prompt.service for prompt in self.prompts}):
                yield {"release": deploy.release, "service": service}
            return
        for prompt in self.prompts:
            if prompt.name in deploy.edits:
                states = timeline(prompt, self.first_release, self.deploys)
                version = next(state.version for state in states if state.at == deploy.at)
                yield {"prompt": prompt.name, "prompt_version": f"v{version}", "service": prompt.service}
