"""Puts a run together from its files: attempts, restarts, ranks and signs of life."""
