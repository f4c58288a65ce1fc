"""Runs in format 1, from the folders of their writers."""
