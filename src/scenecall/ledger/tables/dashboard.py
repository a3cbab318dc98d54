"""The tables that only the dashboard reads: who is signed in, and which caps have refused calls."""

from sqlalchemy import BigInteger, Column, Date, Integer, Table, Text

from scenecall.ledger.tables.base import Instant, metadata

sign_ins = Table(
    "ob_ai_sign_in",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("token_hash", Text),
    Column("key_proof", Text),
    Column("expires_at", Instant, nullable=False),
)

cap_refusals = Table(
    "ob_ai_cap_refusal",
    metadata,
    Column("day", Date, primary_key=True),
    Column("setting", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("calls", Integer, nullable=False),
    Column("cap_nanos", BigInteger, nullable=False),
    Column("hold_nanos", BigInteger, nullable=False),
    Column("first_at", Instant, nullable=False),
    Column("last_at", Instant, nullable=False),
)
