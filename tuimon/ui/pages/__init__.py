"""A file or folder for each page: a state with a pure `draw`, and the `Screen` that has its keys."""
