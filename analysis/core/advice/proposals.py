"""The changes that would pay for one prompt's traffic, each with its saving and evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from analysis.core.advice.traffic import Estimate, Traffic
from analysis.core.blame.explain import LAYER_NAMES
from ingest.records import DAY, HOUR, MINUTE

# Of the input's cost. Less is within the replay's own error.
LEAST_SHARE = 0.05
# Pings are a timer to build and run, so they must do better than a one-word change.
_LEAST_PING_SHARE = 0.1
_LEAST_CALLS = 20
_POLICY_ACTIONS = {"off": "turn_off", "short": "use_short_ttl", "long": "use_long_ttl", "keepalive": "keep_alive"}

Sureness = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Proposal:
    action: str
    topic: str  # picks the instructions
    saving: Estimate
    explanation: str
    evidence: list[str]
    sureness: Sureness = "high"
    caveat: str = ""
    is_policy: bool = False  # a prompt can follow only one of these


def propose(traffic: Traffic) -> list[Proposal]:
    found = [*_policies(traffic)]
    if traffic["calls"] >= _LEAST_CALLS:
        found += [*_history(traffic), *_fan_out(traffic), *_minimum(traffic), *_changing(traffic), *_edits(traffic)]
    return [proposal for proposal in found if proposal.saving.usd >= LEAST_SHARE * traffic["actual"]]


def span_words(micros: float) -> str:
    size, unit = (HOUR, "hour") if micros >= HOUR else (MINUTE, "minute")
    count = round(micros / size, 1)
    return f"{count:g} {unit}{'' if count == 1 else 's'}"


def _policies(traffic: Traffic) -> Iterator[Proposal]:
    now = traffic.policy
    costs = {policy: cost for policy in traffic.offered if policy != now and (cost := traffic.cost(policy))}
    savings = {policy: cost.saved_from(traffic["actual"]) for policy, cost in costs.items()}
    if not traffic["writes"]:
        # Caching is automatic and costs nothing extra: only pings are a choice.
        savings = {policy: saving for policy, saving in savings.items() if policy == "keepalive" and now != "off"}
    # A few calls show that nothing is read back, but not how gaps are spread.
    if traffic["calls"] < _LEAST_CALLS:
        savings = {policy: saving for policy, saving in savings.items() if policy == "off" and traffic["calls"] >= 5}
    pings = savings.pop("keepalive", None)
    best = max(savings, key=lambda policy: savings[policy].usd, default=None)
    if best is not None:
        # The dearer lifetime has to earn its place over plain caching too.
        if now == "off" and best == "long" and costs["long"].usd > (1 - LEAST_SHARE) * costs["short"].usd:
            best = "short"
        yield _switch(traffic, best, savings[best])
    otherwise = max(savings[best].usd, 0) if best else 0
    margin = max(_LEAST_PING_SHARE * traffic["actual"], otherwise + LEAST_SHARE * (traffic["actual"] - otherwise))
    if pings is not None and now != "off" and pings.usd >= margin:
        yield _pings(traffic, pings)


def _switch(traffic: Traffic, policy: str, saving: Estimate) -> Proposal:
    short, long = span_words(traffic["short_life"]), span_words(traffic["long_life"])
    replayed = (
        f"Replayed, the input of these {traffic['calls']:,.0f} calls costs {saving.usd / traffic['actual']:.0%} less."
    )
    if traffic.policy == "off":
        return _turn_on(traffic, policy, saving, replayed)
    reads = f"Calls read {traffic['read'] / max(traffic['written'], 1):.2g} tokens for each that they wrote."
    expired = f"{traffic.share('expired'):.0%} of calls came after the cache had expired."
    explanation, evidence = {
        "off": ("Cache writes cost more than plain input, and too few are read back to pay for them.", reads),
        "short": (f"Few pauses outlast {short}, so the dearer writes that last {long} do not pay.", reads),
        "long": (
            f"Calls after a pause of over {short} write everything again. Dearer writes that last {long} would pay.",
            expired,
        ),
    }[policy]
    if traffic.policy == "keepalive":
        explanation += " Stop the pings."
    guesses = policy == "long" and traffic.share("in_threads") > 0.5
    caveat = (
        "Expiry hides whether a history was edited during a pause. It is taken as unedited unless it shrank."
        if guesses
        else ""
    )
    sureness: Sureness = "medium" if guesses and saving.usd < 3 * LEAST_SHARE * traffic["actual"] else "high"
    return Proposal(_POLICY_ACTIONS[policy], policy, saving, explanation, [evidence, replayed], sureness, caveat, True)


def _turn_on(traffic: Traffic, policy: str, saving: Estimate, replayed: str) -> Proposal:
    threads = traffic.share("in_threads") > 0.5
    if threads:
        explanation = "Conversations send their history again on every turn, and none of it is cached."
    else:
        explanation = f"Nothing is cached, though every call has at least {traffic['least_input']:,} tokens of input."
    if policy == "long":
        explanation += f" Pauses are long enough for the lifetime of {span_words(traffic['long_life'])} to pay."
    if not threads and not traffic.prefix_is_plain:
        saving = Estimate(0, 0, 0)
    caveat = "With caching off, the counters only bound the shared prefix: it is taken to be nearly the shortest input."
    evidence = [f"{traffic.share('guessed'):.0%} of calls neither read nor wrote the cache.", replayed]
    topic = "on_long" if policy == "long" else "on"
    return Proposal("turn_on", topic, saving, explanation, evidence, "high" if threads else "medium", caveat, True)


def _pings(traffic: Traffic, saving: Estimate) -> Proposal:
    interval, cut_off = traffic.ping_plan
    what = "each conversation" if traffic.share("in_threads") > 0.5 else "the shared prefix"
    explanation = (
        f"Ping {what} {interval} seconds after its last reply and every {interval} seconds after that, "
        f"for up to {span_words(cut_off * 1e6)}. A ping costs a read, and saves a write."
    )
    evidence = [
        f"{traffic.share('expired'):.0%} of calls came after the cache had expired.",
        "The interval allows for how long these replies take, since the lifetime runs from a request's start.",
    ]
    caveat = "Pings after a conversation's last turn are counted. A ping that comes late costs a full write."
    return Proposal("keep_alive", "keepalive", saving, explanation, evidence, "medium", caveat, True)


def _history(traffic: Traffic) -> Iterator[Proposal]:
    if (share := traffic.share("stalled", "continues")) > 0.5:
        saving = traffic["history_usd"]
        yield Proposal(
            "turn_on",
            "history",
            Estimate(saving, saving * 0.7, saving),
            "Only the start of the prompt is cached. Conversations pay in full for their history on every turn.",
            [f"On {share:.0%} of turns the input grew while the cached part stood still."],
            "medium",
            "It takes each history to be appended to, and never edited.",
        )


def _fan_out(traffic: Traffic) -> Iterator[Proposal]:
    saving = traffic["raced_usd"]
    yield Proposal(
        "warm_before_fan_out",
        "fan_out",
        Estimate(saving, saving, saving),
        "Calls that share a prefix start together, so each pays for it before any can read it.",
        [f"{traffic['raced']:,.0f} calls ({traffic.share('raced'):.0%}) started before the first had answered."],
    )


def _minimum(traffic: Traffic) -> Iterator[Proposal]:
    least, minimum = traffic["least_input"], traffic["minimum"]
    if traffic.share("under") > 0.8 and least >= 0.6 * minimum and traffic.prefix_is_plain:
        saving = traffic["under_usd"]
        yield Proposal(
            "reach_minimum",
            "minimum",
            Estimate(saving * 0.9, saving * 0.6, saving),
            f"The shared prefix seems to be just under the {minimum:,} tokens that this model needs to cache anything.",
            [f"{traffic.share('under'):.0%} of calls cached nothing, and the shortest input is {least:,} tokens."],
            "medium",
            "The counters only bound the shared prefix: it is taken to be nearly the shortest input.",
        )


def _changing(traffic: Traffic) -> Iterator[Proposal]:
    if (share := traffic.share("changed", "should_read")) > 0.6:
        saving = traffic["changed_usd"]
        evidence = [f"{share:.0%} of the calls that should have found it warm paid for it again."]
        layers = [name for layer, name in LAYER_NAMES.items() if traffic.share(f"{layer}_changed", "should_read") > 0.5]
        evidence += [f"Fingerprints show that {name} changes between calls." for name in layers[:1]]
        yield Proposal(
            "stabilise_prefix",
            "changing",
            Estimate(saving, saving if layers else saving * 0.5, saving),
            "The prompt changes near its start on almost every call, so what is cached is not read back.",
            evidence,
            "high" if layers else "medium",
            "" if layers else "Without fingerprints, nothing shows how much of the prompt could stay the same.",
        )


def _edits(traffic: Traffic) -> Iterator[Proposal]:
    days = max((traffic["last_at"] - traffic["first_at"]) / DAY, 1)
    if (a_day := traffic["versions"] / days) >= 3:
        # Down to one edit a day.
        saving = traffic["warm_up_usd"] * (1 - 1 / a_day)
        yield Proposal(
            "batch_edits",
            "edits",
            Estimate(saving, saving, saving),
            "The prompt is edited so often that warming the cache again costs real money.",
            [f"It had {a_day:.0f} versions a day, and {traffic['first']:,.0f} calls wrote a new version's prefix."],
            caveat="The saving is for one edit a day.",
        )


def clock_break(time_of_day: str, days: int, broke: int, crossed: int, waste: float) -> Proposal:
    return Proposal(
        "stabilise_prefix",
        "clock",
        Estimate(waste, waste, waste),
        f"Every conversation loses its cache at {time_of_day} UTC, as it does when the prompt holds the date.",
        [f"{broke:,} of {crossed:,} conversations that spoke across that time were invalidated, on {days} days."],
    )
