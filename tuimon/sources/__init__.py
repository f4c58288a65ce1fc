"""Paths to bytes: finds and follows files, here or over ssh."""
