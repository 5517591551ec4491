import pytest

from tests.feeding import call, feed, verdicts

pytestmark = pytest.mark.any_database
DAY = 86_400
GPT = {"model": "gpt-4.1"}


def turn(seconds, **counts):
    return call(seconds, conversation="c", **counts)


CASES = {
    "a growing conversation hits, breaks and expires": (
        [
            turn(0, write=8000),
            turn(20, read=8000, write=900),
            turn(40, write=9500),
            turn(60, read=9500, write=100),
            turn(400, write=9900),
        ],
        ["first", "hit", "invalidated", "hit", "expired"],
    ),
    "a tenth short is a hit and more is not": (
        [turn(0, write=10_000), turn(9, read=9000, write=1000), turn(18, read=8999, write=1001)],
        ["first", "hit", "invalidated"],
    ),
    "256 tokens short is a hit on a small prefix": (
        [turn(0, write=1500), turn(9, read=1244, write=256), turn(18, read=1243, write=257)],
        ["first", "hit", "invalidated"],
    ),
    "the expected read is capped at the call's input": ([turn(0, write=9000), turn(9, read=4000)], ["first", "hit"]),
    "reading only the shared prefix after a pause is an expiry": (
        [turn(0, write=9000), turn(900, read=4000, write=5200)],
        ["first", "expired"],
    ),
    "a long write lasts through reads": (
        [turn(0, long=8000), turn(3000, read=8000), turn(6000, long=8000), turn(9700, long=8000)],
        ["first", "hit", "invalidated", "expired"],
    ),
    "the lifetime asked for wins over the bucket": (
        [turn(0, write=8000, cache_ttl=900), turn(800, write=8000, cache_ttl=900), turn(1800, write=8000)],
        ["first", "invalidated", "expired"],
    ),
    "a conversation meeting a new version is first": (
        [
            turn(0, write=8000, prompt_version="1"),
            call(5, write=3000, prompt_version="2"),
            turn(20, write=8200, prompt_version="2"),
        ],
        ["first", "first", "first"],
    ),
    "cache scopes do not warm each other": (
        [call(0, write=8000, cache_scope="a"), call(9, write=8000, cache_scope="b")],
        ["first", "first"],
    ),
    "only the call that warms the prefix can be raced": (
        [call(n * 0.4, write=8000) for n in range(5)],
        ["first", "raced", "raced", "invalidated", "invalidated"],
    ),
    "a failed call does not break the chain": (
        [turn(0, write=8000), turn(5, kind="failed"), turn(9, write=8100)],
        ["first", "too_short", "invalidated"],
    ),
    "a compaction starts the history afresh": (
        [
            call(0, write=3000),
            call(5, read=3000),
            turn(9, read=3000, write=80_000),
            turn(20, read=83_000, kind="compaction"),
            turn(40, read=3000, write=4000),
        ],
        ["first", "hit", "hit", "hit", "hit"],
    ),
    "what was seen cached lowers the minimum": (
        [call(0, uncached=900), call(5, write=700), call(9, uncached=900)],
        ["too_short", "first", "not_cached"],
    ),
    "a hit after a long gap lengthens an undocumented lifetime": (
        [
            turn(0, uncached=4000, **GPT),
            turn(1200, read=3968, uncached=300, **GPT),
            turn(2200, uncached=4500, **GPT),
            turn(3600, uncached=4800, **GPT),
        ],
        ["first", "hit", "invalidated", "expired"],
    ),
    "a prefix that is never read on an automatic cache is not cached": (
        [call(0, uncached=4000, **GPT), call(30, uncached=4000, **GPT), call(900, uncached=4000, **GPT)],
        ["first", "not_cached", "expired"],
    ),
    "a gateway that reports reads alone does not make Claude look uncached": (
        [
            turn(n * 10, usage={"prompt_tokens": 5000, "prompt_tokens_details": {"cached_tokens": read}})
            for n, read in enumerate([0, 4900, 0])
        ],
        ["first", "hit", "invalidated"],
    ),
    "no counters is unreported": ([call(usage={"prompt_tokens": 5000})], ["unreported"]),
    "a weekend's gap is an expiry": ([turn(0, write=8000), turn(2.9 * DAY, write=8100)], ["first", "expired"]),
    "untagged histories do not raise the stable prefix": (
        [
            call(0, write=4000),
            *(
                call(9 * n + 9, read=read, write=300, uncached=5000)
                for n, read in enumerate([4000, 6000, 7000, 8000, 4000])
            ),
        ],
        ["first", *["hit"] * 5],
    ),
    "tenants with prefixes of their own are judged apart": (
        [
            call(0, write=9000, tenant="a"),
            call(10, read=9000, tenant="a"),
            call(20, write=3000, uncached=7000, tenant="b"),
            call(30, read=3000, uncached=7000, tenant="b"),
            call(250, read=9000, tenant="a"),
            call(400, write=3000, tenant="b"),
            call(410, write=9000, tenant="a"),
        ],
        ["first", "hit", "first", "hit", "hit", "expired", "invalidated"],
    ),
    "tenants that share a prefix warm it for each other": (
        [
            call(0, write=9000, tenant="a"),
            *(call(10 + n, read=9000, tenant=str(n)) for n in range(3)),
            call(20, write=9000, tenant="z"),
        ],
        ["first", "hit", "hit", "hit", "invalidated"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdicts(project, name):
    records, expected = CASES[name]
    assert verdicts(project, records) == expected


def test_waste_is_what_was_paid_for_lost_tokens_less_the_read_price(project):
    records = [turn(0, write=10_000), turn(9, read=1000, long=2000, write=3000, uncached=9000)]
    waste = feed(project, records).totals()["waste_usd"]
    assert waste["invalidated"] == pytest.approx((2000 * 6 + 3000 * 3.75 + 4000 * 3 - 9000 * 0.3) / 1e6)


def test_an_uncached_conversation_wastes_its_repeated_history(project):
    totals = feed(project, [turn(0, uncached=5000), turn(9, uncached=6000), turn(900, uncached=7000)]).totals()
    assert totals["waste_usd"]["not_cached"] == pytest.approx(5000 * 2.7 / 1e6)


def test_a_first_write_is_not_waste(project):
    assert set(feed(project, [call(write=9000)]).totals()["waste_usd"].values()) == {0}
