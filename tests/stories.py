"""Stories with a known answer, for testing and scoring blame. Each is drawn afresh from a seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from cachewatch.simulator import (
    ALL_TAGS,
    DAY,
    GEMINI,
    GPT,
    HOUR,
    MINUTE,
    SONNET,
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

LENGTH = 3 * DAY
GUILTY = "guilty"
NOISY = replace(GPT, stray_misses=0.25)
TIMESTAMP = Fault(volatile="call")
TAGGINGS = {
    "everything": ALL_TAGS,
    "usual": ALL_TAGS - {"fingerprint", "deploys"},
    "no conversation": ALL_TAGS - {"fingerprint", "deploys", "conversation"},
    "deploy records": ALL_TAGS - {"fingerprint", "release", "ttft_ms"},
}


@dataclass(frozen=True)
class Case:
    story: Story
    tags: frozenset[str]
    guilty: bool = False
    cause: str | None = None  # None where the counters cannot tell
    drift: bool = False
    fixed_by: str | None = None

    def records(self, environment):
        return replace(self.story, environment=environment).records(self.tags - {"task"})

    def marks(self, findings):
        """The measures that apply to this case, and whether its findings meet each."""
        blamed = [finding for finding in findings if finding["kind"] == "regression"]
        right = [finding for finding in blamed if self.guilty and finding["deploy"] == GUILTY]
        drifted = len(findings) > len(blamed)
        marks = {"no innocent deploy blamed": right == blamed}
        marks["drift reported" if self.drift else "no false drift"] = drifted == self.drift
        if self.guilty:
            marks["guilty deploy named"] = len(right) == 1
        if self.guilty and (cost := self.story.extra_cost_usd()["main"]):
            marks["extra cost within 25%"] = abs(sum(finding["extra_cost_usd"] for finding in right) / cost - 1) <= 0.25
        if self.cause:
            marks["cause named"] = [finding["cause"] for finding in right] == [self.cause]
        if self.fixed_by:
            marks["repair named"] = [finding["fixed_by"] for finding in right] == [self.fixed_by]
        return marks


class Draw:
    """The choices that stories share. The subject is the prompt "main", and the story turns at `pivot`."""

    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        self.seed = seed
        self.pivot = DAY + self.rng.uniform(8, 16) * HOUR
        self.tags = self.rng.choice(list(TAGGINGS.values()))

    def prompt(self, *workloads, models=(SONNET, SONNET, GPT, GEMINI), scale=1.0, name="main", ttl=300, **fields):
        workload = self.rng.choice(workloads or (chat, single_shot, agent))
        per_day = {chat: 350, single_shot: 1800, agent: 90, approvals: 250, document_job: 250}[workload]
        tools = self.rng.choice((0, 1500, 9000))
        build = Build(self.rng.choice(models), tools, self.rng.randint(3000, 8000), ttl)
        return Prompt(name, workload, per_day * scale, build, **fields)

    def routine(self, prompt, per_day=2.0, service="", prefix="r"):
        """Innocent deploys, some of which reword the prompt, none within half an hour before the pivot or two after."""
        times = [self.rng.uniform(0.2 * DAY, LENGTH) for _ in range(round(per_day * 3))]
        clear = 2 * HOUR if per_day < 10 else 0.4 * HOUR
        return [
            Deploy(
                at, f"{prefix}{number}", {prompt.name: prompt.build} if self.rng.random() < 0.4 else {}, service=service
            )
            for number, at in enumerate(sorted(times))
            if not -clear / 4 < at - self.pivot < clear
        ]

    def story(self, prompts, deploys, **fields):
        return Story(prompts, deploys, LENGTH, seed=self.seed, **fields)

    def broken(self, prompt, fault, cause=None, *, deploys=None, others=(), without=(), fixed_by=None, **how):
        deploys = [
            *(self.routine(prompt) if deploys is None else deploys),
            Deploy(self.pivot, GUILTY, faults={"main": fault}, **how),
        ]
        tags = self.tags - set(without)
        if how.get("share", 1) < 1:
            tags |= {"release"}
        can_tell = "conversation" in tags or prompt.workload is single_shot
        return Case(self.story([prompt, *others], deploys), tags, True, cause if can_tell else None, fixed_by=fixed_by)

    def innocent(self, prompt, *, per_day=2.0, edit=None, others=(), without=(), drift=False, **fields):
        edits = {"main": edit} if edit else {}
        routine = [
            deploy if deploy.at < self.pivot or not edit else replace(deploy, edits={})
            for deploy in self.routine(prompt, per_day)
        ]
        story = self.story([prompt, *others], [*routine, Deploy(self.pivot, "pivot", edits)], **fields)
        return Case(story, self.tags - set(without), drift=drift)


def _two_deploys(draw, guilty_first):
    prompt = draw.prompt(chat, single_shot, scale=4)
    other = Deploy(draw.pivot + (1 if guilty_first else -1) * draw.rng.uniform(6, 12) * MINUTE, "neighbour")
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=[*draw.routine(prompt), other])


def _rollback(draw):
    prompt = draw.prompt()
    deploys = [
        Deploy(0.5 * DAY, "good"),
        Deploy(draw.pivot + draw.rng.uniform(1.5, 5) * HOUR, "good"),
        Deploy(2.4 * DAY, "next"),
    ]
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=deploys, fixed_by="good")


def _repair(draw):
    prompt = draw.prompt()
    deploys = [
        Deploy(draw.pivot + 3 * HOUR, "inherits"),
        Deploy(2.4 * DAY, "repair", fixes=["main"]),
        Deploy(2.6 * DAY, "next"),
    ]
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=deploys, fixed_by="repair")


def _promoted_canary(draw):
    prompt = draw.prompt(chat, single_shot, scale=2)
    deploys = [Deploy(0.5 * DAY, "good"), Deploy(draw.pivot + 4 * HOUR, GUILTY), Deploy(2.5 * DAY, "next")]
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=deploys, share=0.1)


def _aborted_canary(draw):
    prompt = draw.prompt(chat, single_shot, scale=2)
    deploys = [Deploy(0.5 * DAY, "good"), Deploy(draw.pivot + 4 * HOUR, "good")]
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=deploys, share=0.15, fixed_by="good")


def _services(draw):
    prompt, other = draw.prompt(service="api"), draw.prompt(name="other", service="worker")
    deploys = [
        *draw.routine(prompt, service="api"),
        *draw.routine(other, 6, "worker", "w"),
        Deploy(draw.pivot + 60, "w", service="worker"),
    ]
    return draw.broken(prompt, TIMESTAMP, "prefix_changes", deploys=deploys, others=[other], service="api")


def _busy(draw, fault, cause=None, scale=2):
    prompt = draw.prompt(chat, single_shot, scale=scale)
    return draw.broken(prompt, fault, cause, deploys=draw.routine(prompt, 20))


def _nine_points(draw):
    """One call in ten lands on a machine without the prefix."""
    prompt = draw.prompt(chat, single_shot, models=(SONNET, GPT), scale=2)
    worse = replace(prompt.build, model=replace(prompt.build.model, stray_misses=prompt.build.model.stray_misses + 0.1))
    routine = [deploy if deploy.at < draw.pivot else replace(deploy, edits={}) for deploy in draw.routine(prompt)]
    return Case(draw.story([prompt], [*routine, Deploy(draw.pivot, GUILTY, {"main": worse})]), draw.tags, True)


def _outage(draw, after, hours, per_day=2.0):
    start = draw.pivot + after * HOUR
    prompt = draw.prompt(chat, single_shot, scale=2)
    return draw.innocent(prompt, per_day=per_day, drift=True, outage=lambda at: 0.4 * (0 < at - start < hours * HOUR))


def _mix_shift(draw):
    batch = draw.prompt(single_shot, name="batch", load=lambda at: 6 if at > draw.pivot else 0.5)
    prompt = draw.prompt(chat, agent)
    batch = replace(batch, build=replace(prompt.build, tools=0, system=400))
    return draw.innocent(prompt, others=[batch], without=["prompt", "prompt_version"])


def _edited(draw, workloads, **changes):
    prompt = draw.prompt(*workloads)
    return draw.innocent(prompt, edit=replace(prompt.build, **changes))


def _own_prefixes(draw):
    return draw.prompt(chat, single_shot, tenants=draw.rng.choice((8, 60)), tenant_prefix=4000)


def _moody_provider(draw):
    """Its share of misses is drawn anew every hour or so."""
    moods = [draw.rng.uniform(0, 0.3) for _ in range(100)]
    return lambda at: moods[int(at // (70 * MINUTE))]


def _moody(draw, guilty):
    prompt = draw.prompt(models=[GPT, GEMINI], scale=3)
    case = draw.broken(prompt, TIMESTAMP) if guilty else draw.innocent(prompt, per_day=6)
    return replace(case, story=replace(case.story, outage=_moody_provider(draw)))


def _first_hour(draw):
    """A busy prompt, watched for half an hour, and judged minutes after the deploy."""
    prompt = draw.prompt(chat, single_shot, scale=60, daily_swing=0)
    story = Story([prompt], [Deploy(30 * MINUTE, GUILTY, faults={"main": TIMESTAMP})], 38 * MINUTE, seed=draw.seed)
    return Case(story, draw.tags | {"release"}, True)


STORIES: dict[str, Callable[[Draw], Case]] = {
    "the breakpoint stops advancing": lambda d: d.broken(
        d.prompt(chat, agent, models=[SONNET]), Fault(history_unmarked=True), "history_not_cached"
    ),
    "a drop of nine points": _nine_points,
    "long conversations alone break": lambda d: d.broken(
        d.prompt(chat, scale=2), Fault(window=10), "history_rewritten"
    ),
    "calls spread over accounts": lambda d: d.broken(d.prompt(chat, agent), Fault(shards=4)),
    "the minute is in the prefix": lambda d: d.broken(
        d.prompt(chat, single_shot), Fault(volatile="minute"), "prefix_changes"
    ),
    "the long lifetime is lost": lambda d: d.broken(
        d.prompt(approvals, models=[SONNET], ttl=3600), Fault(ttl=300), "ttl_shortened"
    ),
    "a cold fan-out": lambda d: d.broken(d.prompt(document_job), Fault(fan_out=True), "cold_fan_out"),
    "markers are dropped": lambda d: d.broken(d.prompt(models=[SONNET]), Fault(caching_off=True), "caching_off"),
    "a break with no prompt tag": lambda d: d.broken(
        d.prompt(), TIMESTAMP, others=[d.prompt(name="other")], without=["prompt", "prompt_version"]
    ),
    "a break on a noisy provider": lambda d: d.broken(d.prompt(models=[NOISY]), TIMESTAMP, "prefix_changes"),
    "a break among twenty deploys a day": lambda d: _busy(d, TIMESTAMP, "prefix_changes"),
    "a mild break among twenty deploys a day": lambda d: _busy(d, Fault(volatile="minute"), scale=1),
    "a deploy minutes after the guilty one": lambda d: _two_deploys(d, True),
    "a deploy minutes before the guilty one": lambda d: _two_deploys(d, False),
    "services deploy apart": _services,
    "a break with tenants' own prefixes": lambda d: d.broken(_own_prefixes(d), TIMESTAMP, "prefix_changes"),
    "a canary is promoted": _promoted_canary,
    "a canary is aborted": _aborted_canary,
    "a rollback": _rollback,
    "a later deploy repairs it": _repair,
    "a break in a busy prompt's first hour": _first_hour,
    "a break on a provider with good and bad hours": lambda d: _moody(d, True),
    "a provider with good and bad hours": lambda d: _moody(d, False),
    "a noisy provider": lambda d: d.innocent(d.prompt(models=[NOISY]), per_day=6),
    "twenty deploys a day": lambda d: d.innocent(d.prompt(), per_day=20),
    "tenants have their own prefixes": lambda d: d.innocent(_own_prefixes(d), per_day=6),
    "the same, with no tenant tag": lambda d: d.innocent(_own_prefixes(d), per_day=6, without=["tenant"]),
    "the mix shifts with no prompt tag": _mix_shift,
    "traffic falls to a tenth": lambda d: d.innocent(d.prompt(load=lambda at: 0.1 if at > d.pivot else 1)),
    "the prompt shrinks": lambda d: _edited(d, (), tools=0, system=2500),
    "the prompt grows": lambda d: _edited(d, (), system=20_000),
    "tails grow": lambda d: _edited(d, (single_shot, document_job), tail_scale=6),
    "retrieved text joins each turn": lambda d: d.innocent(
        prompt := d.prompt(chat, models=[SONNET]), edit=replace(prompt.build, tail_scale=400)
    ),
    "a move to a noisy provider": lambda d: d.innocent(
        prompt := d.prompt(models=[SONNET]), edit=replace(prompt.build, model=NOISY)
    ),
    "an outage begins before a deploy": lambda d: _outage(d, -1, 3),
    "an outage begins after a deploy": lambda d: _outage(d, 1, 2),
    "an outage begins with a deploy and passes": lambda d: _outage(d, 0, 1, per_day=0),
}
