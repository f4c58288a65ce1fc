"""What the stores of experiment trackers have in common: curves, rows with media, and databases."""
