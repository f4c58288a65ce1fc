"""The runs of `tuimon jobs`, which is given no path."""
