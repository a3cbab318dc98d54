"""A seeded fault harness: many calls, every kind of failure, and the provider as the judge."""
