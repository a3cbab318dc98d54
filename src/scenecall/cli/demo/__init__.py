"""The guided tour. Temporal, the workers and the ledger are real; only the provider is not."""
