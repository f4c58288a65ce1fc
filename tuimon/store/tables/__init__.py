"""The points of each followed file, in columns that only grow."""
