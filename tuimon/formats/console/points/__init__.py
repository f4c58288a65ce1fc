"""Which lines come from one print statement, and which of those are points."""
