"""Finds the files below a path that might be logs."""
