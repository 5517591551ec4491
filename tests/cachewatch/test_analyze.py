import json

import pytest


@pytest.mark.any_database
def test_gives_figures_and_rejections_and_keeps_nothing(installation, calls_file, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    installation.env["TMPDIR"] = str(scratch)
    result = json.loads(installation.run("analyze", "--json", calls_file).stdout)
    assert result["totals"]["hit_rate"] == 0.75
    assert [each["line"] for each in result["rejected"]] == [2]
    assert not installation.data_dir.exists() and not list(scratch.iterdir())


@pytest.mark.any_database
def test_the_report_keeps_a_label_as_text(installation, calls_file):
    assert r"[/bold]\x1b[2J" in installation.run("analyze", calls_file).stdout
