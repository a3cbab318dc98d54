"""A provider on loopback, for tests and for `--simulate`. Users import it from `testing`."""
