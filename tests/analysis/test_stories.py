import pytest

from tests.feeding import feed
from tests.stories import STORIES, Draw


@pytest.mark.any_database
@pytest.mark.parametrize("name", STORIES)
def test_a_story_gets_its_known_answer(project, name):
    case = STORIES[name](Draw(7 + list(STORIES).index(name)))
    marks = case.marks(feed(project, case.records("production")).findings())
    assert [measure for measure, met in marks.items() if not met] == []
