"""Why a run is not well: how it ended, where it hangs, how it blew up, and what is left of it."""
