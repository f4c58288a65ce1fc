"""A path on another machine: the tailer is sent there through the user's ssh."""
