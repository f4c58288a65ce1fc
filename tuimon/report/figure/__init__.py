"""A figure for a paper or a chat: what it shows, and its drawing with matplotlib."""
