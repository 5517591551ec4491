"""Menus that set one filter each."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.http import QueryDict

from dashboard.links import link


def pickers(parameters: QueryDict, choices: Mapping[str, Iterable[str]]) -> list[dict[str, Any]]:
    """A label with one value leaves nothing to pick."""
    menus = []
    for label, values in choices.items():
        chosen = parameters.getlist(label)
        options = [
            {"title": value or "(not set)", "url": link(parameters, {label: [value]}), "current": value in chosen}
            for value in sorted(set(values))
        ]
        if len(options) > 1:
            everything = {"title": "All", "url": link(parameters, {label: []}), "current": not chosen}
            menus.append({"label": label, "options": [everything, *options]})
    return menus
