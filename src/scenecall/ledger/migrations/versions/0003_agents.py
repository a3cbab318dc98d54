"""Add agents, their events and approvals, and compacted conversations.

Every new column may be null, so workers of the release before can finish their calls.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("ob_ai_request", sa.Column("agent_key", sa.Text()))
    op.add_column("ob_ai_request", sa.Column("compacted_past", sa.JSON()))
    op.add_column("ob_ai_request", sa.Column("summarised_messages", sa.Integer()))
    op.create_table(
        "ob_ai_agent",
        sa.Column("agent_key", sa.Text(), primary_key=True),
        sa.Column("agent_id", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("flow", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text()),
        sa.Column("user_id", sa.Text()),
        sa.Column("keep_open", sa.Boolean(), nullable=False),
        sa.Column("parent_key", sa.Text()),
        sa.Column("conversation", sa.Text()),
        sa.Column("unanswered", sa.JSON()),
        sa.Column("last_position", sa.Integer(), nullable=False),
        sa.Column("started_at", _INSTANT, nullable=False),
        sa.Column("updated_at", _INSTANT, nullable=False),
        sa.Column("ended_at", _INSTANT),
        sa.Column("error", sa.Text()),
        sa.Column("cost_nanos", sa.BigInteger()),
        sa.Column("erased_at", _INSTANT),
    )
    op.create_index("ix_ob_ai_agent_id", "ob_ai_agent", ["agent_id", "started_at"])
    op.create_index("ix_ob_ai_agent_user", "ob_ai_agent", ["user_id"])
    op.create_index("ix_ob_ai_agent_conversation", "ob_ai_agent", ["conversation"])
    _partial("ix_ob_ai_agent_unanswered", "ob_ai_agent", "updated_at", "unanswered IS NOT NULL")
    op.create_table(
        "ob_ai_agent_event",
        sa.Column("agent_key", sa.Text(), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("created_at", _INSTANT, nullable=False),
    )
    op.create_index("ix_ob_ai_agent_event_subject", "ob_ai_agent_event", ["agent_key", "subject"])
    op.create_index("ix_ob_ai_agent_event_created", "ob_ai_agent_event", ["created_at"])
    op.create_table(
        "ob_ai_approval",
        sa.Column("agent_key", sa.Text(), primary_key=True),
        sa.Column("approval_id", sa.Text(), primary_key=True),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON()),
        sa.Column("asked_at", _INSTANT, nullable=False),
        sa.Column("expires_at", _INSTANT, nullable=False),
        sa.Column("decided_at", _INSTANT),
        sa.Column("approved", sa.Boolean()),
        sa.Column("decided_by", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("edited_arguments", sa.JSON()),
    )
    op.create_index("ix_ob_ai_approval_decided", "ob_ai_approval", ["decided_at"])
    _partial("ix_ob_ai_approval_waiting", "ob_ai_approval", "asked_at", "decided_at IS NULL")
    _partial("ix_ob_ai_approval_kept", "ob_ai_approval", "asked_at", "arguments IS NOT NULL")


def _partial(index: str, table: str, column: str, where: str) -> None:
    condition = sa.text(where)
    op.create_index(index, table, [column], sqlite_where=condition, postgresql_where=condition)
