"""A path on another machine: the agent is sent there through the user's ssh."""
