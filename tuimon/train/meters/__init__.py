"""What the writer remembers for the script: meters, results and the state for checkpoints."""
