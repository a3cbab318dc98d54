"""The tables that decide whether a request may be sent."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Float,
    Integer,
    Table,
    Text,
)

from scenecall.ledger.tables.base import Instant, metadata

budgets = Table(
    "ob_ai_budget",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("stripe", Integer, primary_key=True, autoincrement=False),
    Column("cap_nanos", BigInteger),
    Column("chosen_cap_nanos", BigInteger),
    Column("refusals", Integer, nullable=False),
    Column("spent_nanos", BigInteger, nullable=False),
    Column("held_nanos", BigInteger, nullable=False),
)

breakers = Table(
    "ob_ai_breaker",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("open_until", Instant),
    Column("reason", Text),
    Column("probe", Text),
    Column("probe_until", Instant),
    Column("cause", Text),
    Column("caller", Text),
    Column("failing_since", Instant),
    Column("opened_at", Instant),
    Column("failure_seconds", Float),
    Column("rests_until", Instant),
)

throttles = Table(
    "ob_ai_throttle",
    metadata,
    Column("route", Text, primary_key=True),
    Column("size", Float, nullable=False),
    Column("stated_size", Integer),
    Column("grows_at", Instant, nullable=False),
    Column("paused_until", Instant, nullable=False),
    Column("refusing_since", Instant),
    Column("asked_seconds", Float, nullable=False),
    Column("limited_since", Instant),
)

waiters = Table(
    "ob_ai_queue",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("provider", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("line", Text, nullable=False),
    Column("need", BigInteger, nullable=False),
    Column("critical", Boolean, nullable=False),
    Column("arrived_at", Double, nullable=False),
    Column("parked", Boolean, nullable=False),
    Column("until", Instant, nullable=False),
)

# Workers of 0.1.0 use this until they are replaced.
Table(
    "ob_ai_waiter",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("provider", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("until", Instant, nullable=False),
)
