"""The tables of what operators have done, and are told."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
)

from scenecall.ledger.tables.base import Instant, metadata

ledger_info = Table(
    "ob_ai_ledger",
    metadata,
    Column("ledger_id", Text, primary_key=True),
    Column("currency", Text, nullable=False),
)

evaluations = Table(
    "ob_ai_evaluation",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("prompt_hash", Text, primary_key=True),
    Column("evaluation_id", Text, primary_key=True),
    Column("prompt_version", Text, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("passes", Integer, nullable=False),
    Column("passed", Boolean, nullable=False),
    Column("recorded_at", Instant, nullable=False),
)

promotions = Table(
    "ob_ai_promotion",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("prompt_hash", Text, primary_key=True),
    Column("prompt_version", Text, nullable=False),
    Column("grounds", Text, nullable=False),
    Column("recorded_at", Instant, nullable=False),
)

alerts = Table(
    "ob_ai_alert",
    metadata,
    Column("alert_id", Text, primary_key=True),
    Column("body", JSON, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("due_at", Instant),
    Column("tries", Integer),
    Column("problem", Text),
    Index("ix_ob_ai_alert_due", "due_at"),
)

schedule = Table(
    "ob_ai_schedule",
    metadata,
    Column("task", Text, primary_key=True),
    Column("due_at", Instant, nullable=False),
)

pauses = Table(
    "ob_ai_pause",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("operator", Text),
    Column("paused_at", Instant),
)

actions = Table(
    "ob_ai_action",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("operator", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("reason", Text, nullable=False),
)

erasures = Table(
    "ob_ai_erasure",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("tenant", Text),
    Column("erased_at", Instant, nullable=False),
    Index("ix_ob_ai_erasure_user", "user_id"),
)
