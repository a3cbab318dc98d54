"""Record why an alert was not delivered, and let workers take turns at periodic work."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("ob_ai_alert", sa.Column("tries", sa.Integer(), nullable=True))
    op.add_column("ob_ai_alert", sa.Column("problem", sa.Text(), nullable=True))
    op.create_index("ix_ob_ai_alert_due", "ob_ai_alert", ["due_at"])
    op.create_table(
        "ob_ai_schedule",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("task"),
    )
