"""Readings of this machine, for the writer and the agent alike: standard library, Python 3.8."""
