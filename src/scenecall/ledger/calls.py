"""A call's request: what was asked, by whom, and how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import prefixes, requests
from scenecall.messages import Message, text_of
from scenecall.text import digest


@dataclass(frozen=True)
class Labels:
    """Copied to each of the call's attempts, so that a report needs no join."""

    call_id: str
    scene: str
    critical: bool
    prompt_id: str
    prompt_version: str
    prompt_hash: str
    workflow_id: str
    run_id: str
    currency: str
    tags: dict[str, str]
    track: str = "current"
    variant: str | None = None
    parent_flow: str | None = None
    root_flow: str | None = None
    tenant: str | None = None
    user_id: str | None = None


LABEL_COLUMNS = ("prefix_hash", *(field.name for field in fields(Labels)))

_WITHOUT_TEXT = [c for c in requests.c if c.name not in ("messages", "output_schema")]


@dataclass(frozen=True)
class Content:
    messages: list[Message]
    output_schema: str | None


def begin(tx: Transaction, labels: Labels, content: Content, deadline_seconds: float) -> None:
    """Store the rendered request. Its attempts send this, whatever is deployed meanwhile."""
    prefix, rest = _split_prefix(content.messages)
    prefix_hash = digest(prefix)
    tx.insert_if_absent(prefixes, prefix_hash=prefix_hash, content=prefix)
    tx.insert_if_absent(
        requests,
        **vars(labels),
        prefix_hash=prefix_hash,
        messages=rest,
        output_schema=content.output_schema,
        created_at=tx.now,
        deadline_at=tx.now + timedelta(seconds=deadline_seconds),
    )


def _split_prefix(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    if messages[0]["role"] == "system":
        return text_of(messages[0]), list(messages[1:])
    return "", list(messages)


def lock(tx: Transaction, call_id: str) -> Row:
    """Everything that changes a call's attempts starts here, so they change one at a time."""
    query = sa.select(*_WITHOUT_TEXT).where(requests.c.call_id == call_id)
    return tx.execute(query.with_for_update()).one()


def content(tx: Transaction, call_id: str) -> Content:
    prefix, messages, schema = tx.execute(
        sa.select(prefixes.c.content, requests.c.messages, requests.c.output_schema)
        .join_from(requests, prefixes, requests.c.prefix_hash == prefixes.c.prefix_hash)
        .where(requests.c.call_id == call_id)
    ).one()
    opening = [Message(role="system", content=prefix)] if prefix else []
    return Content([*opening, *messages], schema)


def choose_answer(tx: Transaction, call_id: str, attempt: int) -> None:
    """The first answer to be recorded wins."""
    unanswered = (requests.c.call_id == call_id) & requests.c.answer_attempt.is_(None)
    tx.execute(sa.update(requests).where(unanswered).values(answer_attempt=attempt))


def fail(tx: Transaction, call_id: str, error: str) -> None:
    """From here on, no attempt of the call is admitted."""
    not_failed = (requests.c.call_id == call_id) & requests.c.error.is_(None)
    tx.execute(sa.update(requests).where(not_failed).values(error=error))
