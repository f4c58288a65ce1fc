"""What one line says, with no knowledge of the lines round it."""
