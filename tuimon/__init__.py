"""A live monitor for machine-learning training, in the terminal."""

__version__ = "0.1.0"
