"""Many runs at a line each."""
