import pytest

from ingest.keys import create_key, find_key, revoke_key

CALL = {"model": "gpt-4o", "tokens": {"output": 1}}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer cw_wrong", "Basic abc", "Bearer é\0"])
def test_a_missing_or_wrong_key_is_a_401(post, header):
    answer = post(CALL, Authorization=header)
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")


def test_a_key_stops_working_once_revoked(post, project):
    secret = create_key(project, "ingest")
    assert post(CALL, Authorization=f"bearer {secret}").status_code == 200
    revoke_key(find_key(secret))
    assert post(CALL, Authorization=f"Bearer {secret}").status_code == 401


def test_a_read_key_cannot_post(post, project):
    answer = post(CALL, Authorization=f"Bearer {create_key(project, 'read')}")
    assert answer.status_code == 403
    assert "ingest" in answer.json()["detail"]


def test_a_key_is_not_stored(project):
    secret = create_key(project, "read")
    assert secret[12:] not in str(project.keys.values().get())
    assert find_key(secret).project == project


def test_a_key_needs_a_known_scope(project):
    with pytest.raises(ValueError, match="admin"):
        create_key(project, "admin")
