import pytest

from analysis import sheets
from dashboard.conversations import search
from ingest import blocks
from ingest.records import to_micros
from tests.feeding import START, call, feed

PAGE = "/p/shop/conversation"
DAY = 86_400


def hits(count, every=10, **fields):
    return [call(every * n, read=5000 + 100 * n, write=100, conversation="c", **fields) for n in range(count)]


def open_at_start(client, name="c"):
    return client.get(PAGE, {"id": name, "at": to_micros(START)})


def test_the_turn_that_broke_is_named_with_what_changed(signed_in, project):
    miss = call(30, write=5400, conversation="c", release="v2", fingerprint={"tools": "b"})
    late = call(930, write=5500, conversation="c", release="v2")
    feed(project, [*hits(3, release="v1", fingerprint={"tools": "a"}), miss, late, call(5, conversation="other")])
    page = open_at_start(signed_in)
    turns = page.context["turns"]
    assert [turn["verdict"] for turn in turns] == ["hit", "hit", "hit", "invalidated", "expired"]
    assert (turns[3]["expected"], turns[3]["changes"]) == (5300, [("Release", "v1", "v2")])
    assert [turn["notes"] for turn in turns[3:]] == [
        ["The tool list changed."],
        ["Unused for 15 min; the cache lasts 5 min."],
    ]
    assert 'href="#call-4"' in page.text
    assert page.text.count("Tue 3 Nov 2026") == 1


def test_a_cached_part_that_stops_growing_is_flagged_though_its_calls_hit(signed_in, project):
    feed(project, [call(10 * n, read=5000, uncached=2000 * n, conversation="c") for n in range(4)])
    assert [turn["broken"] for turn in open_at_start(signed_in).context["turns"]] == [False, False, True, True]


def test_calls_without_counters_have_no_hit_rate_or_waste(signed_in, project):
    feed(project, [call(usage={"prompt_tokens": 5000, "completion_tokens": 1}, model="gpt-4.1", conversation="c")])
    page = open_at_start(signed_in)
    assert (page.context["hit_rate"], page.context["waste_usd"]) == (None, None)
    assert "0 read" not in page.text


@pytest.mark.parametrize("name", ["..", "a/b?c=d&e#f %2F+", "会話 🙂", "<img src=x onerror=alert(1)>"])
def test_any_id_can_be_looked_up_and_stays_text(signed_in, project, name):
    feed(
        project,
        [call(read=5000, conversation=name, prompt=name, miss_reason=name), call(1, conversation=name, release=name)],
    )
    page = signed_in.get(PAGE, {"id": f" {name} "}, follow=True)
    assert (page.context["name"], len(page.context["turns"])) == (name, 2)
    assert "<img src=x" not in page.text


def test_a_lookup_keeps_to_its_range(signed_in, project):
    assert signed_in.get(PAGE).status_code == 200
    feed(project, hits(1))
    page = signed_in.get(PAGE, {"id": "c", "from": "2026-11-04", "to": "2026-11-05"})
    assert page.status_code == 404
    assert "No call in this range" in page.text


@pytest.mark.parametrize("at", ["soon", "-1", "9" * 30])
def test_a_bad_time_is_named(signed_in, project, at):
    assert "<code>at</code>" in signed_in.get(PAGE, {"id": "c", "at": at}).text


def test_a_long_conversation_is_folded_and_paged_without_losing_a_call(signed_in, project, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CALLS", 16)
    monkeypatch.setattr(search, "CALLS_EACH_WAY", 20)
    feed(project, hits(70))
    page = open_at_start(signed_in)
    assert [len(section["turns"]) for section in page.context["sections"]] == [2, 16, 2]
    assert page.context["earlier_url"] is None
    seen = {turn["at"] for turn in page.context["turns"]}
    while url := page.context["later_url"]:
        page = signed_in.get(url)
        times = [turn["at"] for turn in page.context["turns"]]
        assert times == sorted(set(times))
        seen.update(times)
    assert len(seen) == 70


def test_only_blocks_near_the_conversation_are_read(project, monkeypatch):
    feed(project, [*hits(8, every=DAY - 1), *(call(day * DAY, conversation="x") for day in range(-20, 30))])
    asked, derived = [], sheets.derived
    monkeypatch.setattr(sheets, "derived", lambda key, make: asked.append(key) or derived(key, make))
    assert search.around(project, "c", to_micros(START)).calls.height == 8
    assert len(set(asked)) <= 5
