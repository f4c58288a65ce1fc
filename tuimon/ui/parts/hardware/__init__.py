"""GPUs, CPU, memory and disk as lines."""
