"""What several pages draw or do. None of it knows Textual."""
