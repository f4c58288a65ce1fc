"""`tuimon export`: one file for each kind of output."""
