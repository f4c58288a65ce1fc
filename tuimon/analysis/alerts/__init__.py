"""Signs that a run is going wrong. To add one: a file in `rules`, and its line in `kinds`."""
