"""The tables as they are today. `migrations/` is what creates them."""

from scenecall.ledger.tables.base import Instant, metadata
from scenecall.ledger.tables.bills import adjustments
from scenecall.ledger.tables.calls import (
    IS_CANARY,
    IS_ESTIMATED,
    IS_KEPT,
    IS_PENDING,
    Outcome,
    attempts,
    batch_lines,
    client_tries,
    events,
    exchanges,
    keys,
    prefixes,
    requests,
)
from scenecall.ledger.tables.limits import breakers, budgets, throttles, waiters
from scenecall.ledger.tables.operating import (
    actions,
    alerts,
    erasures,
    evaluations,
    ledger_info,
    pauses,
    promotions,
)

__all__ = [
    "IS_CANARY",
    "IS_ESTIMATED",
    "IS_KEPT",
    "IS_PENDING",
    "Instant",
    "Outcome",
    "actions",
    "adjustments",
    "alerts",
    "attempts",
    "batch_lines",
    "breakers",
    "budgets",
    "client_tries",
    "erasures",
    "evaluations",
    "events",
    "exchanges",
    "keys",
    "ledger_info",
    "metadata",
    "pauses",
    "prefixes",
    "promotions",
    "requests",
    "throttles",
    "waiters",
]
