"""Runs as text and files: `status`, `compare`, `export`, `wait`, `read`, and `watch` with no terminal."""
