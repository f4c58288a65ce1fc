"""Checks and converts what a script passes to the writer."""
