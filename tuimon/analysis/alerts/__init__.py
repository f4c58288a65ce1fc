"""Signs that a run is going wrong: one rule a file, run by `engine`."""
