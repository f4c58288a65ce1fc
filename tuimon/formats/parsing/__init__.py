"""What the parsers share: whole lines, rows held by column, checked values and limits."""
