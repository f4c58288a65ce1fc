"""Reads files that others write: heads, growing ends, previews and media."""
