"""The tables of calls: what was asked, each attempt, and what came back."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from scenecall.ledger.tables.base import Instant, metadata


class Outcome(StrEnum):
    PENDING = "pending"
    OK = "ok"
    INVALID_OUTPUT = "invalid_output"
    TRUNCATED = "truncated"
    PROVIDER_ERROR = "provider_error"
    TIMEOUT = "timeout"
    CONTENT_REFUSED = "content_refused"
    CANCELLED = "cancelled"
    LOST = "lost"
    # No request left for these.
    UNREACHABLE = "unreachable"
    NOT_FILED = "not_filed"
    BREAKER_OPEN = "breaker_open"
    THROTTLED = "throttled"
    BUDGET_REJECTED = "budget_rejected"
    SHARED = "shared"


# As text, not bound values, or PostgreSQL's prepared plans could not use the partial indexes.
IS_PENDING = text("outcome = 'pending'")
IS_CANARY = text("track = 'canary'")
IS_ESTIMATED = text("cost_estimated")
IS_KEPT = text("erased_at IS NULL")
IS_REFUSED = text("prompt_hash = ''")
"""The call ended before it was planned, so no prompt was chosen for it."""
IS_OUTSIDE_USER_COUNTER = text("user_id IS NOT NULL AND in_user_counter IS NULL AND hold_nanos > 0")
_HAS_USER = text("user_id IS NOT NULL AND erased_at IS NULL")
_HAS_ERROR = text("error IS NOT NULL")
_IN_FLOW = text("root_flow IS NOT NULL")
_IS_LINKED = text("shared_from IS NOT NULL")


def _labels() -> list[Column[Any]]:
    """Return the columns that a call copies to each of its attempts."""
    return [
        Column("scene", Text, nullable=False),
        Column("critical", Boolean, nullable=False),
        Column("prompt_id", Text, nullable=False),
        Column("prompt_version", Text, nullable=False),
        Column("variant", Text),
        Column("track", Text, nullable=False),
        Column("prompt_hash", Text, nullable=False),
        Column("prefix_hash", Text, nullable=False),
        Column("workflow_id", Text, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("parent_flow", Text),
        Column("root_flow", Text),
        Column("flow_tenant", Text),
        Column("tenant", Text),
        Column("user_id", Text),
        Column("tags", JSON, nullable=False),
        Column("currency", Text, nullable=False),
    ]


def _calls_in_order_by(label: str) -> Index:
    """Return an index for the dashboard. A call without the label is not written to it."""
    name, given = f"ix_ob_ai_request_by_{label}", text(f"{label} IS NOT NULL")
    return Index(name, label, "created_at", sqlite_where=given, postgresql_where=given)


prefixes = Table(
    "ob_ai_prefix",
    metadata,
    Column("prefix_hash", Text, primary_key=True),
    Column("content", Text, nullable=False),
)

requests = Table(
    "ob_ai_request",
    metadata,
    Column("call_id", Text, primary_key=True),
    *_labels(),
    Column("messages", JSON, nullable=False),
    Column("examples", Integer, nullable=False),
    Column("input", JSON(none_as_null=True)),
    Column("continues", Text),
    Column("output_schema", Text),
    Column("tools", Text),
    Column("created_at", Instant, nullable=False),
    Column("deadline_at", Instant, nullable=False),
    Column("answer_attempt", Integer),
    Column("error", Text),
    Column("erased_at", Instant),
    Column("key_taken_from", Text),
    Column("agent_key", Text),
    Column("compacted_past", JSON(none_as_null=True)),
    Column("summarised_messages", Integer),
    Column("error_message", Text),
    Column("plan", Text),
    Index(
        "ix_ob_ai_request_refused",
        "created_at",
        sqlite_where=IS_REFUSED,
        postgresql_where=IS_REFUSED,
    ),
    Index("ix_ob_ai_request_kept", "created_at", sqlite_where=IS_KEPT, postgresql_where=IS_KEPT),
    Index("ix_ob_ai_request_user", "user_id", sqlite_where=_HAS_USER, postgresql_where=_HAS_USER),
    Index(
        "ix_ob_ai_request_errors",
        "created_at",
        sqlite_where=_HAS_ERROR,
        postgresql_where=_HAS_ERROR,
    ),
    *map(_calls_in_order_by, ("root_flow", "parent_flow", "tenant", "user_id")),
    Index("ix_ob_ai_request_workflow", "workflow_id"),
    Index("ix_ob_ai_request_created", "created_at"),
)

attempts = Table(
    "ob_ai_call",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("attempt", Integer, primary_key=True, autoincrement=False),
    *_labels(),
    Column("provider", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("route_index", Integer, nullable=False),
    Column("reask", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("sent", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("error_class", Text),
    Column("error_message", Text),
    Column("http_status", Integer),
    Column("finish_reason", Text),
    Column("served_model", Text),
    Column("filing_number", Text),
    Column("provider_request_id", Text),
    Column("input_tokens", Integer, nullable=False),
    Column("cached_input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("reasoning_tokens", Integer, nullable=False),
    Column("rate_input", Text),
    Column("rate_cached_input", Text),
    Column("rate_output", Text),
    Column("rate_band", Text),
    Column("cache_write_tokens", Integer),
    Column("rate_cache_write", Text),
    Column("hold_nanos", BigInteger, nullable=False),
    Column("cost_nanos", BigInteger, nullable=False),
    Column("miss_nanos", BigInteger, nullable=False),
    Column("cost_estimated", Boolean, nullable=False),
    Column("budget_day", Date, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("settled_at", Instant),
    Column("latency_ms", Integer),
    Column("api_key_name", Text),
    Column("hold_tokens", Integer),
    Column("hold_basis", JSON(none_as_null=True)),
    Column("in_user_counter", Boolean),
    Column("probe", Boolean),
    Column("activity_attempt", Integer),
    Column("shared_from", Text),
    Column("saved_nanos", BigInteger),
    Index(
        "ix_ob_ai_call_shared_from",
        "shared_from",
        sqlite_where=_IS_LINKED,
        postgresql_where=_IS_LINKED,
    ),
    Index("ix_ob_ai_call_day", "budget_day"),
    Index(
        "ix_ob_ai_call_estimated",
        "budget_day",
        "cost_nanos",
        sqlite_where=IS_ESTIMATED,
        postgresql_where=IS_ESTIMATED,
    ),
    Index("ix_ob_ai_call_flow", "root_flow", sqlite_where=_IN_FLOW, postgresql_where=_IN_FLOW),
    Index("ix_ob_ai_call_started", "started_at"),
    Index(
        "ix_ob_ai_call_user",
        "user_id",
        "budget_day",
        "tenant",
        sqlite_where=IS_OUTSIDE_USER_COUNTER,
        postgresql_where=IS_OUTSIDE_USER_COUNTER,
    ),
    Index(
        "ix_ob_ai_call_pending", "expires_at", sqlite_where=IS_PENDING, postgresql_where=IS_PENDING
    ),
    Index(
        "ix_ob_ai_call_canary", "prompt_hash", sqlite_where=IS_CANARY, postgresql_where=IS_CANARY
    ),
)

exchanges = Table(
    "ob_ai_exchange",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("attempt", Integer, primary_key=True, autoincrement=False),
    Column("answer", Text, nullable=False),
    Column("reasoning", Text, nullable=False),
    Column("tool_calls", JSON, nullable=False),
    Column("correction", Text),
    Column("output_start", Integer),
    Column("output_end", Integer),
    Column("output_is_bare", Boolean),
    Column("provider_fields", JSON(none_as_null=True)),
    Column("dimensions", Integer),
    Column("vectors", LargeBinary),
)

keys = Table(
    "ob_ai_key",
    metadata,
    Column("key_hash", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("call_id", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index("ix_ob_ai_key_expires", "expires_at"),
)

client_tries = Table(
    "ob_ai_client_try",
    metadata,
    Column("key", Text, primary_key=True),
    Column("key_hash", Text, nullable=False),
    Column("request_hash", Text, nullable=False),
    Column("retries", Integer, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index("ix_ob_ai_client_try_request_hash", "request_hash"),
)

events = Table(
    "ob_ai_event",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("attempt", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Index("ix_ob_ai_event_created", "position", "created_at"),
)

batch_lines = Table(
    "ob_ai_batch_line",
    metadata,
    Column("batch_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("request", JSON, nullable=False),
    Column("tenant", Text),
    Column("user_id", Text),
    Column("created_at", Instant, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("call_id", Text),
    Column("error", Text),
    Column("message", Text),
    Index("ix_ob_ai_batch_line_created", "created_at"),
    Index("ix_ob_ai_batch_line_next", "batch_id", "done", "number"),
)
