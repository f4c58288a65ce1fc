"""Which files make one run, and which runs are the same one in two logs."""
