"""Add sign-ins, and record since when a cap, a pause or a throttle has held calls back."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "ob_ai_sign_in",
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=True),
        sa.Column("key_proof", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("secret_hash"),
    )
    op.create_table(
        "ob_ai_cap_refusal",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("setting", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("cap_nanos", sa.BigInteger(), nullable=False),
        sa.Column("hold_nanos", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("day", "setting", "scope"),
    )
    op.add_column("ob_ai_throttle", sa.Column("limited_since", sa.DateTime(timezone=True)))
    op.add_column("ob_ai_pause", sa.Column("operator", sa.Text()))
    op.add_column("ob_ai_pause", sa.Column("paused_at", sa.DateTime(timezone=True)))
    latest = "FROM ob_ai_action a WHERE a.action = 'paused scene ' || scene ORDER BY a.number DESC"
    op.execute(
        f"UPDATE ob_ai_pause SET operator = (SELECT a.operator {latest} LIMIT 1), "
        f"paused_at = (SELECT a.at {latest} LIMIT 1)"
    )
