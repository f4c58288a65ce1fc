"""What the writer remembers for the script: recent values, sums and the results of evaluations."""
