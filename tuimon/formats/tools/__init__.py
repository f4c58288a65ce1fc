"""One file for each tool whose logs tuimon reads."""
