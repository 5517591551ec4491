import pytest

from analysis import pacing


@pytest.mark.parametrize(("stage", "calls", "rest"), [("digest", 5000, 0), ("digest", 50_000, 3), ("blame", 5000, 1)])
def test_a_stage_rests_only_while_senders_press(project, monkeypatch, stage, calls, rest):
    clock = [0.0]
    monkeypatch.setattr(pacing.time, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(pacing.time, "sleep", lambda seconds: clock.append(clock[-1] + seconds))
    project.batches.create(kind="calls", size=calls, lines=b"")
    pacer = pacing.Pacer(stage)
    clock.append(1)
    pacer(1, 1)
    assert clock[-1] == 1 + rest
