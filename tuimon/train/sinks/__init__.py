"""Other places that rows go to, beside the files of the run."""
