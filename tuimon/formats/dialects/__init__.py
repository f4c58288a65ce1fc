"""Rows to batches: which keys are the step, the clock, the splits and the metrics."""
