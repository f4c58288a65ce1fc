"""Reads what a training script prints: one grammar for lines, and rules for the shapes that recur."""
