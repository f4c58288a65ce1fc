"""The time that a run has left: timeline → pauses → pace → habits → forecast."""

from tuimon.analysis.eta.forecast import Eta

__all__ = ["Eta"]
