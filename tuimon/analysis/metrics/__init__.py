"""What metrics' names mean, and the figures that sum their values up."""
