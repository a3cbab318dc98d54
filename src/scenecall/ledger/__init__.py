"""The database that all workers share: attempts, the budget, breakers and idempotency keys.

Each function takes an open `Transaction`. Rows are always locked in one order, so that
PostgreSQL never deadlocks: a call's request, then its provider, then its budgets: the flow's,
the user's, the tenant's day and month, and the platform's.
"""
