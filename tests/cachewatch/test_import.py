def test_importing_twice_changes_nothing_and_can_be_rebuilt(installation, calls_file):
    assert installation.run("import", "--project", "shop", calls_file).stdout.startswith("1 imported, 0 already")
    assert installation.run("import", "--project", "shop", calls_file).stdout.startswith("0 imported, 1 already")
    assert installation.run("rebuild").stdout == "Rebuilt shop.\n"


def test_a_bad_line_is_named_and_counted_for_the_project(installation, calls_file):
    assert (
        "calls.jsonl:2: The record is not valid JSON" in installation.run("import", "--project", "a", calls_file).stderr
    )
    with installation.database() as database:
        assert database.execute("SELECT source, count FROM ingest_refusal").fetchall() == [("file", 1)]
