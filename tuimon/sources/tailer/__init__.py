"""Finds and follows files, here and on remote hosts alike: standard library, Python 3.8."""
