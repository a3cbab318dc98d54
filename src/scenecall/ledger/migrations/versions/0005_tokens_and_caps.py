"""Add tokens, the caps that operators give tenants, and what a user's daily cap needs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "ob_ai_token",
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=True),
        sa.Column("scenes", sa.JSON(), nullable=True),
        sa.Column("expires_at", _INSTANT, nullable=True),
        sa.Column("created_at", _INSTANT, nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("revoked_at", _INSTANT, nullable=True),
        sa.PrimaryKeyConstraint("token_hash"),
    )
    not_revoked = sa.text("revoked_at IS NULL")
    op.create_index(
        "ix_ob_ai_token_name",
        "ob_ai_token",
        ["name"],
        unique=True,
        sqlite_where=not_revoked,
        postgresql_where=not_revoked,
    )
    op.create_table(
        "ob_ai_tenant_cap",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("daily_nanos", sa.BigInteger(), nullable=True),
        sa.Column("monthly_nanos", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("tenant"),
    )
    op.add_column("ob_ai_call", sa.Column("in_user_counter", sa.Boolean(), nullable=True))
    outside = sa.text("user_id IS NOT NULL AND in_user_counter IS NULL AND hold_nanos > 0")
    op.create_index(
        "ix_ob_ai_call_user",
        "ob_ai_call",
        ["user_id", "budget_day", "tenant"],
        sqlite_where=outside,
        postgresql_where=outside,
    )
