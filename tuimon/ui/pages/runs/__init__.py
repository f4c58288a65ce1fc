"""Many runs at a line each."""

from tuimon.ui.pages.runs.page import Runs

__all__ = ["Runs"]
