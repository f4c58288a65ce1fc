"""Which SLURM job each run belongs to, and what that says of the run."""
