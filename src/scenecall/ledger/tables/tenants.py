"""The tables of who may use the HTTP API, and of the caps that operators have given tenants."""

from sqlalchemy import JSON, BigInteger, Column, Index, Table, Text, text

from scenecall.ledger.tables.base import Instant, metadata

_NOT_REVOKED = text("revoked_at IS NULL")

tokens = Table(
    "ob_ai_token",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("tenant", Text),
    Column("scenes", JSON(none_as_null=True)),
    Column("expires_at", Instant),
    Column("created_at", Instant, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("revoked_at", Instant),
    Index(
        "ix_ob_ai_token_name",
        "name",
        unique=True,
        sqlite_where=_NOT_REVOKED,
        postgresql_where=_NOT_REVOKED,
    ),
)

tenant_caps = Table(
    "ob_ai_tenant_cap",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("daily_nanos", BigInteger),
    Column("monthly_nanos", BigInteger),
)
