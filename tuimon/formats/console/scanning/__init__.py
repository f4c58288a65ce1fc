"""From bytes to the numbers of each shape of line."""
