from datetime import UTC, datetime

import pytest

from cachewatch.backups import archive

TABLE = archive.Table("things", ["id", "data"], 7)
PARTS = [[(1, b"\0\xff"), (-(2**63), None)], [(3, "é")]]


def manifest(format=archive.FORMAT):
    return archive.Manifest(format, "9.1", datetime(2026, 1, 1, tzinfo=UTC), [("app", "0001")], [TABLE], "secret", "")


@pytest.fixture
def backup(tmp_path):
    archive.write(path := tmp_path / "backup", manifest(), [PARTS])
    return path


def test_a_file_cut_anywhere_is_refused(backup):
    whole = backup.read_bytes()
    for length in range(len(whole)):
        backup.write_bytes(whole[:length])
        with pytest.raises(archive.Refused, match="cut short"):
            archive.verify(backup)


def test_a_changed_byte_is_refused_or_changes_nothing(backup):
    whole = backup.read_bytes()
    for place, byte in enumerate(whole):
        backup.write_bytes(whole[:place] + bytes([byte ^ 0x11]) + whole[place + 1 :])
        try:
            found = archive.verify(backup)
        except archive.Refused:
            continue
        assert (found, list(archive.read(backup, TABLE))) == (manifest(), PARTS)


def test_a_backup_that_fails_leaves_the_last_one_and_no_draft(backup):
    def failing():
        yield PARTS[0]
        raise OSError

    with pytest.raises(OSError):
        archive.write(backup, manifest(), [failing()])
    assert list(backup.parent.iterdir()) == [backup]
    assert list(archive.read(backup, TABLE)) == PARTS


def test_only_a_backup_is_overwritten(backup):
    archive.write(backup, manifest(), [[]])
    assert list(archive.read(backup, TABLE)) == []
    backup.write_text("SQLite format 3")
    with pytest.raises(archive.Refused, match="left alone"):
        archive.write(backup, manifest(), [PARTS])
    assert backup.read_text() == "SQLite format 3"


def test_a_later_format_is_refused_by_its_release(backup):
    archive.write(backup, manifest(archive.FORMAT + 1), [PARTS])
    with pytest.raises(archive.Refused, match=r"later Cachewatch \(9.1\)"):
        archive.verify(backup)
