"""Turns images, sounds and distributions into what is stored. Loads numpy, so import it late."""
