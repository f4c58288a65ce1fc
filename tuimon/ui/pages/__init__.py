"""One page a file. Each draws itself from the scene, and names its keys."""
