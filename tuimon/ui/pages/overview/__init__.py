"""The first screen of a run."""
