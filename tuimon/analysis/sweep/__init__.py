"""Runs set against each other: at an equal point, in groups, and against a baseline."""
