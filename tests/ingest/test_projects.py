import pytest

from ingest.projects import get_or_create_project

pytestmark = pytest.mark.django_db


def test_a_name_gives_the_same_project_again():
    assert get_or_create_project("My shop") == get_or_create_project(" My shop ")


def test_every_name_gets_a_slug_of_its_own():
    slugs = [get_or_create_project(name).slug for name in ("My shop", "my-shop", "my shop!", "店", "???", "㎒" * 200)]
    assert slugs[:5] == ["my-shop", "my-shop-2", "my-shop-3", "project", "project-2"]
    assert len(slugs[5]) == 200


@pytest.mark.parametrize("name", [" ", "a\0", "a\ud800", "x" * 201], ids=ascii)
def test_a_name_that_cannot_be_shown_is_refused(name):
    with pytest.raises(ValueError, match="1 to 200 printable"):
        get_or_create_project(name)
