"""One metric on the whole screen."""

from tuimon.ui.pages.chart.page import Chart

__all__ = ["Chart"]
