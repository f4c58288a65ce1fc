"""Batches to runs: follows the right files, keeps their points and publishes snapshots."""
