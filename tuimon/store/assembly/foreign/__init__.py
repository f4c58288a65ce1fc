"""Runs from the logs of other tools."""
