"""Plotly figures over time. Colours name CSS variables, which static/js/chart.js resolves for the theme.

Text takes no markup but <br>: Plotly draws the rest with inline styles, which the content security policy refuses.
"""

from dashboard.charts.frame import text
from dashboard.charts.timeline import time_chart

__all__ = ["text", "time_chart"]
