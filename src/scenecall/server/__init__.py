"""The HTTP API and the dashboard. They keep no state: that is all in Temporal and the ledger."""
