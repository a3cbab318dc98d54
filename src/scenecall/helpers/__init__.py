"""Small helpers for text, YAML, money, logs and traces."""
