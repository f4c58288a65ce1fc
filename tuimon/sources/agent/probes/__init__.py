"""What a host is asked beside its files. The module NAME answers the probe NAME: see `prober.Probe`."""
