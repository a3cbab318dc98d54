"""The tables that only the dashboard reads: who is signed in, and which caps have refused calls."""

from sqlalchemy import BigInteger, Column, Date, Index, Integer, Table, Text, text

from scenecall.ledger.tables.base import Instant, metadata
from scenecall.ledger.tables.calls import requests

IS_UNSERVABLE = text("error IN ('InvalidInput', 'PromptRefused', 'VolatilePrefix')")
"""A call that was refused for its input or its prompt."""

Index(
    "ix_ob_ai_request_unservable",
    requests.c.created_at,
    requests.c.scene,
    sqlite_where=IS_UNSERVABLE,
    postgresql_where=IS_UNSERVABLE,
)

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
