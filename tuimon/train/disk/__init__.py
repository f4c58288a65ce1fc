"""The files of a run: writing them through any fault, and reading them back to resume."""
