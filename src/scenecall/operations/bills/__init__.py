"""Read a provider's bill, compare the ledger with it, and lower estimates to it."""
