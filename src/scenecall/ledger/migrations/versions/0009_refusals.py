"""Record why a call failed, and find the calls that were refused."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("ob_ai_request", sa.Column("error_message", sa.Text(), nullable=True))
    refused = sa.text("prompt_hash = ''")
    op.create_index(
        "ix_ob_ai_request_refused",
        "ob_ai_request",
        ["created_at"],
        sqlite_where=refused,
        postgresql_where=refused,
    )
