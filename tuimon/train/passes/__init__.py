"""Passes under `Writer.track`: their steps, means and timings."""
