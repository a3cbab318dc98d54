"""Add learned limits, the queue, breakers that adapt, and more of each reply and its bill.

Every new column may be null, so workers of the release before can finish their calls.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_INSTANT = sa.DateTime(timezone=True)
_NEW_COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "ob_ai_call": {
        "api_key_name": sa.Text(),
        "hold_tokens": sa.Integer(),
        "flow_tenant": sa.Text(),
        "probe": sa.Boolean(),
        "activity_attempt": sa.Integer(),
        "cache_write_tokens": sa.Integer(),
        "rate_cache_write": sa.Text(),
    },
    "ob_ai_request": {"key_taken_from": sa.Text(), "flow_tenant": sa.Text()},
    "ob_ai_exchange": {
        "output_is_bare": sa.Boolean(),
        "provider_fields": sa.JSON(),
        "dimensions": sa.Integer(),
        "vectors": sa.LargeBinary(),
    },
    "ob_ai_breaker": {
        "cause": sa.Text(),
        "caller": sa.Text(),
        "failing_since": _INSTANT,
        "opened_at": _INSTANT,
        "failure_seconds": sa.Float(),
        "rests_until": _INSTANT,
    },
}


def upgrade() -> None:
    for table, columns in _NEW_COLUMNS.items():
        for name, column_type in columns.items():
            op.add_column(table, sa.Column(name, column_type, nullable=True))
    op.create_table(
        "ob_ai_throttle",
        sa.Column("route", sa.Text(), nullable=False),
        sa.Column("size", sa.Float(), nullable=False),
        sa.Column("stated_size", sa.Integer(), nullable=True),
        sa.Column("grows_at", _INSTANT, nullable=False),
        sa.Column("paused_until", _INSTANT, nullable=False),
        sa.Column("refusing_since", _INSTANT, nullable=True),
        sa.Column("asked_seconds", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("route"),
    )
    op.create_table(
        "ob_ai_queue",
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("need", sa.BigInteger(), nullable=False),
        sa.Column("critical", sa.Boolean(), nullable=False),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.Column("parked", sa.Boolean(), nullable=False),
        sa.Column("until", _INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("call_id"),
    )
    op.create_table(
        "ob_ai_client_try",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("request_hash", sa.Text(), nullable=False),
        sa.Column("retries", sa.Integer(), nullable=False),
        sa.Column("expires_at", _INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_ob_ai_client_try_request_hash", "ob_ai_client_try", ["request_hash"])
