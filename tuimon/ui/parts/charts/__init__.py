"""The curves that charts are given: of one run, or of several that are compared."""
