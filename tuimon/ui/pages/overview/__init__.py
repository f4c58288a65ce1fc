"""The first screen of a run."""

from tuimon.ui.pages.overview.page import Overview

__all__ = ["Overview"]
