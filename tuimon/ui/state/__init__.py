"""What the screen shows: the frames that the worker makes, and what the user has chosen."""
