"""What a host is asked beside its files: one probe a file."""
