"""One file a command. Its `add_parser` says what can be typed, and its `run` gives the exit status.

All are imported for the help, so each imports what it needs only as it runs.
"""
