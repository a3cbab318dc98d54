"""Add the table by which equal requests share an answer, and what each hit saved."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_INSTANT = sa.DateTime(timezone=True)
_IS_LINKED = sa.text("shared_from IS NOT NULL")


def upgrade() -> None:
    op.add_column("ob_ai_call", sa.Column("shared_from", sa.Text(), nullable=True))
    op.add_column("ob_ai_call", sa.Column("saved_nanos", sa.BigInteger(), nullable=True))
    op.create_index(
        "ix_ob_ai_call_shared_from",
        "ob_ai_call",
        ["shared_from"],
        sqlite_where=_IS_LINKED,
        postgresql_where=_IS_LINKED,
    )
    op.create_table(
        "ob_ai_shared_answer",
        sa.Column("request_hash", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("cache_seconds", sa.Float(), nullable=False),
        sa.Column("last_failure_at", _INSTANT, nullable=True),
        sa.Column("failure_before_at", _INSTANT, nullable=True),
        sa.Column("expires_at", _INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("request_hash"),
    )
    op.create_index("ix_ob_ai_shared_answer_call", "ob_ai_shared_answer", ["call_id"])
    op.create_index("ix_ob_ai_shared_answer_expires", "ob_ai_shared_answer", ["expires_at"])
