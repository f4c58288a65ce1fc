"""Puts the points on a step axis and a clock, in the runs that a file holds."""
