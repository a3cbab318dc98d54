"""The table by which equal requests find one answer."""

from sqlalchemy import Column, Float, Index, Integer, Table, Text

from scenecall.ledger.tables.base import Instant, metadata

shared_answers = Table(
    "ob_ai_shared_answer",
    metadata,
    Column("request_hash", Text, primary_key=True),
    Column("call_id", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("cache_seconds", Float, nullable=False),
    Column("last_failure_at", Instant),
    Column("failure_before_at", Instant),
    Column("expires_at", Instant, nullable=False),
    Index("ix_ob_ai_shared_answer_call", "call_id"),
    Index("ix_ob_ai_shared_answer_expires", "expires_at"),
)
