def test_importing_twice_changes_nothing_and_can_be_rebuilt(installation, calls_file):
    assert installation.run("import", "--project", "shop", calls_file).stdout.startswith("1 imported, 0 already")
    assert installation.run("import", "--project", "shop", calls_file).stdout.startswith("0 imported, 1 already")
    assert installation.run("rebuild").stdout == "Rebuilt shop.\n"
