"""The commands that print: `status`, `export`, `wait`, and `watch` with no terminal."""
