import pytest

from analysis.core.families import rules_for


@pytest.mark.parametrize(
    ("model", "writes", "minimum"),
    [
        ("claude-sonnet-4-20250514", True, 1024),
        ("claude-sonnet-5", True, 1024),
        ("claude-sonnet-5-5", True, 512),
        ("claude-opus-5", True, 512),
        ("claude-opus-4-8", True, 1024),
        ("claude-opus-4-7", True, 2048),
        ("claude-3-5-haiku-20241022", True, 2048),
        ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", True, 4096),
        ("anthropic/claude-4.5-haiku-20251001", True, 4096),
        ("us.amazon.nova-pro-v1:0", True, 1000),
        ("gpt-5.6-sol", True, 1024),
        ("gpt-5-2025-08-07", False, 1024),
        ("o4-mini", False, 1024),
        ("gemini-2.5-flash", False, 2048),
        ("gemini-3-flash-preview", False, 4096),
        ("openai/gpt-oss-20b", False, 0),
    ],
)
def test_a_model_gets_its_familys_rules(model, writes, minimum):
    rules = rules_for("", model)
    assert (rules.writes, rules.minimum) == (writes, minimum)
