"""Add the indexes that find calls by their labels, and what each hold was computed from."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("ob_ai_call", sa.Column("hold_basis", sa.JSON(), nullable=True))
    has_error = sa.text("error IS NOT NULL")
    op.create_index(
        "ix_ob_ai_request_errors",
        "ob_ai_request",
        ["created_at"],
        sqlite_where=has_error,
        postgresql_where=has_error,
    )
    for label in ("root_flow", "parent_flow", "tenant", "user_id"):
        given = sa.text(f"{label} IS NOT NULL")
        op.create_index(
            f"ix_ob_ai_request_by_{label}",
            "ob_ai_request",
            [label, "created_at"],
            sqlite_where=given,
            postgresql_where=given,
        )
