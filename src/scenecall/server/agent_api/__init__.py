"""The routes of declared agents, and of their approvals."""
