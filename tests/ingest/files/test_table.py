import pytest

from ingest.records import Call, Counters, Deploy, TaskEnd, to_datetime
from tests.ingest.files.reading import accepted, buckets, read, write

HEADER = "timestamp,model,uncached,cache_read,cost_usd"


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("tokens.uncached,tokens.cache_read,cache_write,cache_write_long,output", "9,6,1,2,3", (9, 6, 1, 2, 3)),
        ("input_tokens,cache_read_input_tokens,cache_creation_input_tokens", "100,60,5", (100, 60, 5, 0, 0)),
        ("usage_input_tokens,usage_cache_creation_ephemeral_1h_input_tokens", "100,5", (100, 0, 0, 5, 0)),
        ("Input Tokens,Cached Tokens,output,Output Tokens", "100,60,Hello,3", (40, 60, 0, 0, 3)),
        ("usage.input_tokens,usage.input_tokens_details.cached_tokens", "100,60", (40, 60, 0, 0, 0)),
        ("input_tokens,input_token_details.cache_read", "100,60", (40, 60, 0, 0, 0)),
        ("prompt_tokens,cache_read_input_tokens", "100,60", (40, 60, 0, 0, 0)),
        ("inputTokens,cacheReadInputTokens", "100,60", (100, 60, 0, 0, 0)),
        ("gen_ai.usage.input_tokens,gen_ai.usage.cache_read.input_tokens", "100,60", (40, 60, 0, 0, 0)),
        ("promptTokenCount,cachedContentTokenCount,thoughtsTokenCount", "100,60,4", (40, 60, 0, 0, 4)),
        ("input_tokens,cache_read_tokens,total_tokens", "100,60,100", (40, 60, 0, 0, 0)),
        ("input_tokens,cache_read_input_tokens,cached_tokens", "100,0,60", (40, 60, 0, 0, 0)),
        ("input_tokens,cached_tokens,cache_creation_input_tokens", "100,0,60", (100, 0, 60, 0, 0)),
        ("input_tokens,cached_input_tokens,cache_write_input_tokens", "100,0,60", (40, 0, 60, 0, 0)),
        ("inputTokens,cacheReadInputTokens,cacheWriteInputTokens", "100,0,60", (100, 0, 60, 0, 0)),
        ("uncached,cost_usd", "5,NaN", (5, 0, 0, 0, 0)),
        ("usage", '"{""input_tokens"": 4, ""cache_read_input_tokens"": 6}"', (4, 6, 0, 0, 0)),
    ],
)
def test_the_names_say_whether_input_includes_the_cache(tmp_path, headings, cells, expected):
    (call,) = accepted(write(tmp_path / "a", f"model,{headings}", f"m,{cells}"))
    assert buckets(call) == expected


@pytest.mark.parametrize("name", ["input_tokens", "prompt_tokens", "uncached_input_tokens"])
def test_a_table_without_cache_counts_is_unreported(tmp_path, name):
    (call,) = accepted(write(tmp_path / "a", f"model,{name}", "m,5"))
    assert call.counters == Counters.NONE


def test_type_chooses_the_record(tmp_path):
    rows = ["deploy,1750000000,,,r,,", "task,,,,,t,completed", ",,m,5,,,"]
    records = accepted(write(tmp_path / "a", "type,timestamp,model,uncached,release,task,outcome", *rows))
    assert list(map(type, records)) == [Deploy, TaskEnd, Call]


def test_a_spreadsheet_s_habits_give_the_clean_result(tmp_path):
    clean = write(tmp_path / "a", HEADER, "2025-06-15T16:00:00Z,m,1234,98432,0.5")
    heading = "Timestamp;Model;Uncached;Cache read;Cost (USD);"
    saved = write(tmp_path / "b", "Usage", "", heading, "15.06.2025 16:00; m ;1.234;98 432;0,5;", ";;", "Total;;1.234")
    (one,), (other,) = accepted(saved), accepted(clean)
    assert (one.at, one.model, buckets(one), one.billed_usd) == (other.at, other.model, buckets(other), 0.5)


@pytest.mark.parametrize("cell", ["6/15/25 4:00 PM", "Jun 15, 2025 18:00 GMT+2", "2025/06/15 16:00", "1750003200000"])
def test_dates_are_read_as_people_write_them(tmp_path, cell):
    (call,) = accepted(write(tmp_path / "a", HEADER, f'"{cell}",m,1,1,'))
    assert to_datetime(call.at).isoformat() == "2025-06-15T16:00:00+00:00"


@pytest.mark.parametrize(
    ("lines", "value", "option", "choice", "field", "expected"),
    [
        ((HEADER, "01/02/2025,m,1,1,"), "01/02/2025", "date_order", "dmy", "at", 1738368000 * 10**6),
        ((HEADER, ",m,12.000,1,"), "12.000", "decimal_mark", ",", "uncached", 12000),
        ((HEADER, ',m,1,1,"1,234"'), "1,234", "decimal_mark", ",", "billed_usd", 1.234),
        (("model,input_tokens,cache_read", "m,100,60"), "100", "input_tokens", "with-cache", "uncached", 40),
    ],
)
def test_doubt_names_line_value_and_option(tmp_path, lines, value, option, choice, field, expected):
    path = write(tmp_path / "a", *lines)
    _, (fault,) = read(path)
    assert fault.line == 2 and value in fault.message and f"--{option.replace('_', '-')}" in fault.message
    assert getattr(accepted(path, **{option: choice})[0], field) == expected


def test_a_bad_row_is_named_and_spares_the_rest(tmp_path):
    rows = [",m,#REF!,1,", ",m,1", ",m,1,234,5,6", "10:00,m,1,1,", ",m,-1,1,", ",m,1.5,1,", ",m,1,1,"]
    records, rejected = read(write(tmp_path / "a", HEADER, *rows))
    assert (len(records), [fault.line for fault in rejected]) == (1, [2, 3, 4, 5, 6, 7])
