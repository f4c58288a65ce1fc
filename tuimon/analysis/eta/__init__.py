"""The time that a run has left: timeline → pauses → pace → periodic pauses → forecast."""
