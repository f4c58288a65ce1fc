"""The script's own process: how it was started, its rank, its workers, its signals and its exit."""
