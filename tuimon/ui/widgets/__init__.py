"""The Textual side of every page: its screen, its keys, the scroll view and the filter."""
