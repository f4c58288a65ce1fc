"""The training side. Importing it loads only the standard library."""
