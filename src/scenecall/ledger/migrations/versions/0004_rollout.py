"""Add pins, canaries' shares, feedback, and the input that each call was rendered from."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("ob_ai_request", sa.Column("input", sa.JSON(), nullable=True))
    own_columns = {
        "ob_ai_pin": sa.Column("replaced", sa.Text(), nullable=False),
        "ob_ai_canary_share": sa.Column("percent", sa.Double(), nullable=False),
    }
    for table, own_column in own_columns.items():
        op.create_table(
            table,
            sa.Column("scene", sa.Text(), nullable=False),
            sa.Column("prompt", sa.Text(), nullable=False),
            sa.Column("version", sa.Text(), nullable=True),
            sa.Column("variant", sa.Text(), nullable=True),
            own_column,
            sa.Column("operator", sa.Text(), nullable=False),
            sa.Column("reason", sa.Text(), nullable=False),
            sa.Column("changed_at", _INSTANT, nullable=False),
            sa.PrimaryKeyConstraint("scene"),
        )
    op.create_table(
        "ob_ai_loaded_prompt",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", "version"),
    )
    op.create_table(
        "ob_ai_feedback",
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("prompt_version", sa.Text(), nullable=False),
        sa.Column("variant", sa.Text(), nullable=True),
        sa.Column("track", sa.Text(), nullable=False),
        sa.Column("called_at", _INSTANT, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("given_at", _INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("call_id"),
    )
    op.create_index("ix_ob_ai_feedback_scene", "ob_ai_feedback", ["scene", "called_at"])
