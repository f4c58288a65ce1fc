"""`tuimon run`: starts a job and records it. The job needs nothing of this process once it has started."""
