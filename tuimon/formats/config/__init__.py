"""Files of settings beside a log."""
