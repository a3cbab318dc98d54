"""The tables of which version a scene serves, and of what callers think of its answers."""

from sqlalchemy import Column, Double, Index, Table, Text

from scenecall.ledger.tables.base import Instant, metadata

pins = Table(
    "ob_ai_pin",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("prompt", Text, nullable=False),
    Column("version", Text),
    Column("variant", Text),
    Column("replaced", Text, nullable=False),
    Column("operator", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("changed_at", Instant, nullable=False),
)

canary_shares = Table(
    "ob_ai_canary_share",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("prompt", Text, nullable=False),
    Column("version", Text),
    Column("variant", Text),
    Column("percent", Double, nullable=False),
    Column("operator", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("changed_at", Instant, nullable=False),
)

loaded_prompts = Table(
    "ob_ai_loaded_prompt",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, primary_key=True),
)

feedback = Table(
    "ob_ai_feedback",
    metadata,
    Column("call_id", Text, primary_key=True),
    # Copied from the call, so that a report needs no join.
    Column("scene", Text, nullable=False),
    Column("prompt_version", Text, nullable=False),
    Column("variant", Text),
    Column("track", Text, nullable=False),
    Column("called_at", Instant, nullable=False),
    Column("score", Double, nullable=False),
    Column("comment", Text),
    Column("given_at", Instant, nullable=False),
    Index("ix_ob_ai_feedback_scene", "scene", "called_at"),
)
