"""Keep the plan of a call whose first try is a local activity."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("ob_ai_request", sa.Column("plan", sa.Text(), nullable=True))
