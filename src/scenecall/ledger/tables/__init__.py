"""The tables as they are today. `migrations/` is what creates them."""

from scenecall.ledger.tables.agents import agent_events, agents, approvals
from scenecall.ledger.tables.base import Instant, metadata
from scenecall.ledger.tables.bills import adjustments
from scenecall.ledger.tables.calls import (
    IS_CANARY,
    IS_ESTIMATED,
    IS_KEPT,
    IS_OUTSIDE_USER_COUNTER,
    IS_PENDING,
    IS_REFUSED,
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
    schedule,
)
from scenecall.ledger.tables.rollout import canary_shares, feedback, loaded_prompts, pins
from scenecall.ledger.tables.sharing import shared_answers
from scenecall.ledger.tables.tenants import tenant_caps, tokens

__all__ = [
    "IS_CANARY",
    "IS_ESTIMATED",
    "IS_KEPT",
    "IS_OUTSIDE_USER_COUNTER",
    "IS_PENDING",
    "IS_REFUSED",
    "Instant",
    "Outcome",
    "actions",
    "adjustments",
    "agent_events",
    "agents",
    "alerts",
    "approvals",
    "attempts",
    "batch_lines",
    "breakers",
    "budgets",
    "canary_shares",
    "client_tries",
    "erasures",
    "evaluations",
    "events",
    "exchanges",
    "feedback",
    "keys",
    "ledger_info",
    "loaded_prompts",
    "metadata",
    "pauses",
    "pins",
    "prefixes",
    "promotions",
    "requests",
    "schedule",
    "shared_answers",
    "tenant_caps",
    "throttles",
    "tokens",
    "waiters",
]
