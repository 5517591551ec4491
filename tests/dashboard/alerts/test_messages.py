import re

from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.alerts.messages import inert, one_line

_PIECES = st.sampled_from(["<", "!here>", "@", "[", "](", ":", "/", "\n", "\u2028", "\u200b", "&lt;", "$"]) | st.text()


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(_PIECES).map("".join))
def test_no_label_yields_a_second_line_a_mention_or_a_link(label):
    text = inert(one_line(label))
    assert len(text.splitlines()) <= 1
    assert not re.search(r"[@\[&]|<[!#/a-zA-Z]|://", text)


def test_figures_are_left_as_they_are():
    text = "Hit rate fell from >99% to <1%. It has cost <$0.000001 since 14:05."
    assert inert(text) == text
