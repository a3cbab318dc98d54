"""Everything in a call that touches the config, the database or a provider."""
