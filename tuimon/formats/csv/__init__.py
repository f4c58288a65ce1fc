"""CSV, and its kin with semicolons or tabs, to rows."""
