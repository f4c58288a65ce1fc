"""The command line: its arguments, and the wiring of each command."""
