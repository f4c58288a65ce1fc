"""Signs that a run is going wrong: one rule a file."""

from tuimon.analysis.alerts.alert import Alert

__all__ = ["Alert"]
