"""What the writer records when a run crashes or hangs."""
