import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cachewatch_client.fingerprint import fingerprint

MARK = {"cache_control": {"type": "ephemeral"}}
TOOLS = [{"name": "a", "input_schema": {"properties": {"x": {}, "y": {}}}}, {"name": "b"}]
REQUEST = {"tools": TOOLS, "system": "Be brief", "messages": [{"role": "user", "content": "Hi"}]}


def changed(changes, request=REQUEST):
    before, after = fingerprint(request), fingerprint(request | changes)
    return [layer for layer in before if before[layer] != after[layer]]


def turns(texts):
    """The last is a marked block, as a caching app sends it."""
    *earlier, last = texts
    contents = [*earlier, [{"text": last, "type": "text", **MARK}]]
    return fingerprint({"messages": [{"role": "user", "content": content} for content in contents]})["messages"]


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.text(max_size=5), min_size=1, max_size=50), st.lists(st.text(max_size=5), min_size=1, max_size=31))
def test_an_appended_history_holds_the_last_hash_and_an_edited_one_does_not(history, more):
    last = turns(history)[-1]
    assert last in turns(history + more)
    assert last not in turns([history[0] + "!", *history[1:], *more])
    assert len(turns(history + more)) <= 32


@pytest.mark.parametrize(
    ("changes", "layers"),
    [
        ({"tools": TOOLS[::-1]}, ["tools"]),
        ({"tools": [{"name": "a", "input_schema": {"properties": {"y": {}, "x": {}}}}, TOOLS[1]]}, ["tools"]),
        ({"tools": [TOOLS[0], TOOLS[1] | MARK]}, []),
        ({"system": "Be brief. It is Monday"}, ["system"]),
        ({"system": [{"type": "text", "text": "Be brief", **MARK}]}, []),
        ({"thinking": {"type": "adaptive"}}, ["settings"]),
        ({"max_tokens": 9, "temperature": 0, "stream": True, **MARK}, []),
    ],
)
def test_only_the_layer_that_changed_changes(changes, layers):
    assert changed(changes) == layers


def test_a_marker_is_ignored_in_a_tool_result_but_not_in_a_tool_input():
    def using(block):
        return {"messages": [{"role": "user", "content": [block]}]}

    marked = {"type": "tool_result", "content": [{"type": "text", "text": "4", **MARK}]}
    assert changed(using(marked), using({"type": "tool_result", "content": "4"})) == []
    assert changed(using({"input": MARK}), using({"input": {}})) == ["messages"]


def test_an_opening_system_message_is_the_system_layer():
    def opening(text):
        return {"messages": [{"role": "system", "content": text}, {"role": "user", "content": "Hi"}]}

    assert changed(opening("Monday"), opening("Tuesday")) == ["system"]


def test_a_history_held_by_the_provider_is_not_hashed():
    assert "messages" not in fingerprint({"input": "And then?", "previous_response_id": "resp_1"})
