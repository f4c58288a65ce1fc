"""What several pages draw: the header, tables, notices, curves. None of it knows Textual."""
