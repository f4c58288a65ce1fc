"""The old home of `step_seconds`."""

from tuimon.analysis.metrics.timings import step_seconds as step_seconds  # old name
