"""`tuimon status`: a table for people, and JSON for scripts."""
