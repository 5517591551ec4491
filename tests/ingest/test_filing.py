from random import Random

import polars as pl
import pytest
import xxhash

from ingest import blocks, filing, ledger
from ingest.parse import Parser
from ingest.records import to_micros
from ingest.spans import ALWAYS
from ingest.store import store
from tests.feeding import call, moment, post

WEEK = 7 * 86_400


def file_all(project):
    for batches in filing.rounds(project):
        filing.file(project, batches)
    return pl.concat(blocks.read(project, span) for span in blocks.spans(project, ALWAYS))


def test_the_fullest_record_stands_whatever_its_time(project):
    for seconds, output in [(0, 1), (WEEK, 300), (2 * WEEK, 2), (-WEEK, 300)]:
        post(project, [call(seconds, id="x", output=output, route=str(seconds))])
        calls = file_all(project)
    assert calls.select("output", "route").rows() == [(300, str(-WEEK))]


def test_calls_without_an_id_all_count(project):
    post(project, [call(), call()])
    post(project, [call()])
    assert file_all(project).height == 3


def test_two_ids_that_share_a_ledger_key_are_both_kept(project, monkeypatch):
    monkeypatch.setattr(xxhash, "xxh3_64_intdigest", lambda text, seed: 7)
    for name in "ab":
        post(project, [call(ord(name), id=name)])
        calls = file_all(project)
    assert calls["id"].to_list() == ["a", "b"]


def test_filing_that_is_cut_short_and_redone_doubles_nothing(project, monkeypatch):
    post(project, [call(0), call(WEEK, id="x", output=1)])
    post(project, [call(2 * WEEK, id="x", output=2)])
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "move", lambda times: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            file_all(project)
    post(project, [call(3 * WEEK, id="x", output=3)])
    assert file_all(project)["output"].to_list() == [0, 3]


def test_a_full_block_is_halved_and_calls_at_one_instant_stay_together(project, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CALLS", 10)
    post(project, [*(call(n * 60) for n in range(50)), *(call(-5) for _ in range(30))])
    assert file_all(project).height == 80
    *small, largest = sorted(project.blocks.values_list("size", flat=True))
    assert (max(small) <= 10, largest) == (True, 30)


@pytest.mark.parametrize("counted", [(False, False), (False, True), (True, False)])
def test_a_repeat_is_found_whether_or_not_its_id_was_entered_on_arrival(project, counted):
    for seconds, count_repeats in zip((WEEK, 0), counted, strict=True):
        store(project, Parser(project.zone, "api").from_values(call(seconds, id="x")), count_repeats=count_repeats)
    for batch in project.batches.order_by("pk"):
        filing.file(project, [batch])
    assert file_all(project)["at"].to_list() == [to_micros(moment(0))]


@pytest.mark.parametrize("seed", range(3))
def test_repeats_that_are_routed_apart_leave_the_fullest(project, monkeypatch, seed):
    monkeypatch.setattr(blocks, "MAX_CALLS", 4)
    rng, fullest = Random(seed), {}
    outputs = rng.sample(range(1, 1000), 120)
    for start in range(0, len(outputs), 40):
        sent = [(str(rng.randrange(25)), output) for output in outputs[start : start + 40]]
        post(project, [call(rng.randrange(6), id=name, output=output) for name, output in sent])
        for name, output in sent:
            fullest[name] = max(fullest.get(name, 0), output)
        assert sorted(file_all(project).select("id", "output").rows()) == sorted(fullest.items())
