"""Bytes to batches of points, with no I/O."""
