"""One file a command. Its `add_arguments` says what can be typed, and its `run` gives the exit status.

`SUMMARY`, `DETAILS` and `EXAMPLES` make its help.
All are imported for the help, so each imports what it needs only as it runs.
"""
