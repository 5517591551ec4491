"""What templates/parts/controls.html shows: the range picker and the active filters."""

from typing import Any

from django.http import QueryDict

from dashboard.links import link
from dashboard.periods import Period
from dashboard.selection import PRESETS, RANGE_PARAMETERS, Selection

# A step that suited one range may not suit the next.
_RESET_WITH_RANGE = (*RANGE_PARAMETERS, "interval")


def controls(parameters: QueryDict, selection: Selection, period: Period) -> dict[str, Any]:
    cleared = dict.fromkeys(_RESET_WITH_RANGE, ())
    return {
        "period": period,
        "presets": [
            {"title": title, "url": link(parameters, {**cleared, "range": [key]}), "current": key == period.preset}
            for key, title in PRESETS.items()
        ],
        "kept": [(name, value) for name, values in parameters.lists() if name not in cleared for value in values],
        "filters": [
            {"label": label, "value": value, "url": link(parameters, {label: [v for v in values if v != value]})}
            for label, values in selection.filters.items()
            for value in values
        ],
        "unfiltered_url": link(parameters, dict.fromkeys(selection.filters, ())),
    }
