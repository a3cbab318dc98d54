"""The tables of agents: each one's state, its events, and its approvals."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text, text

from scenecall.ledger.tables.base import Instant, metadata

IS_UNDECIDED = text("decided_at IS NULL")
HAS_UNANSWERED = text("unanswered IS NOT NULL")
HAS_ARGUMENTS = text("arguments IS NOT NULL")

agents = Table(
    "ob_ai_agent",
    metadata,
    Column("agent_key", Text, primary_key=True),
    Column("agent_id", Text, nullable=False),
    Column("scene", Text, nullable=False),
    Column("flow", Text, nullable=False),
    Column("tenant", Text),
    Column("user_id", Text),
    Column("keep_open", Boolean, nullable=False),
    Column("parent_key", Text),
    Column("conversation", Text),
    Column("unanswered", JSON(none_as_null=True)),
    Column("last_position", Integer, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("updated_at", Instant, nullable=False),
    Column("ended_at", Instant),
    Column("error", Text),
    Column("cost_nanos", BigInteger),
    Column("erased_at", Instant),
    Index("ix_ob_ai_agent_id", "agent_id", "started_at"),
    Index("ix_ob_ai_agent_user", "user_id"),
    Index("ix_ob_ai_agent_conversation", "conversation"),
    Index(
        "ix_ob_ai_agent_unanswered",
        "updated_at",
        sqlite_where=HAS_UNANSWERED,
        postgresql_where=HAS_UNANSWERED,
    ),
)

agent_events = Table(
    "ob_ai_agent_event",
    metadata,
    Column("agent_key", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("created_at", Instant, nullable=False),
    Index("ix_ob_ai_agent_event_subject", "agent_key", "subject"),
    Index("ix_ob_ai_agent_event_created", "created_at"),
)

approvals = Table(
    "ob_ai_approval",
    metadata,
    Column("agent_key", Text, primary_key=True),
    Column("approval_id", Text, primary_key=True),
    Column("tool", Text, nullable=False),
    Column("arguments", JSON(none_as_null=True)),
    Column("asked_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Column("decided_at", Instant),
    Column("approved", Boolean),
    Column("decided_by", Text),
    Column("reason", Text),
    Column("edited_arguments", JSON(none_as_null=True)),
    Index(
        "ix_ob_ai_approval_waiting",
        "asked_at",
        sqlite_where=IS_UNDECIDED,
        postgresql_where=IS_UNDECIDED,
    ),
    Index("ix_ob_ai_approval_decided", "decided_at"),
    Index(
        "ix_ob_ai_approval_kept",
        "asked_at",
        sqlite_where=HAS_ARGUMENTS,
        postgresql_where=HAS_ARGUMENTS,
    ),
)
