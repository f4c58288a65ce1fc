"""The state of a run, and its whole assessment with the ETA and the alerts."""
