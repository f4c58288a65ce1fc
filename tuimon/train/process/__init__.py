"""The script's own process: how it was started, its rank, its workers and its exit."""
