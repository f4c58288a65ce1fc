"""What is read from a run's host only when the user opens it: media, output and stacks."""
