"""From figures to lines of styled text. Pure functions, with no terminal and no state."""
