"""The table of what providers' bills have changed."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from scenecall.ledger.tables.base import Instant, metadata

adjustments = Table(
    "ob_ai_adjustment",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("call_id", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("amount_nanos", BigInteger, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("operator", Text),
    Column("reason", Text, nullable=False),
    Index("ix_ob_ai_adjustment_attempt", "call_id", "attempt"),
)
