"""Links to the same page with its query string changed."""

from collections.abc import Sequence

from django.http import QueryDict


def link(parameters: QueryDict, changes: dict[str, Sequence[str]]) -> str:
    """Each named parameter gets the given values; an empty list removes it."""
    changed = parameters.copy()
    for name, values in changes.items():
        changed.setlist(name, list(values))
    return "?" + changed.urlencode()
