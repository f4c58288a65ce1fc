"""One metric on the whole screen."""
