"""The words that the screen and the commands share."""
