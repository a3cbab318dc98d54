"""Run a scene's golden set against a prompt version, as real calls."""
