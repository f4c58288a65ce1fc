"""Runs to figures: what a metric's name means, curves to draw, the ETA, the state and the alerts."""
