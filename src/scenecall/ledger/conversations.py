"""A conversation is a chain of answered calls, each naming the one that it continues.

Each call stores only its own turn, and none is ever changed. So a reference is just a call's id,
and to continue one twice is to fork it. A call that compacted its conversation also stores what
it sent in its place, and later calls read back no further.
"""

import functools
from collections.abc import Container
from typing import Any

import sqlalchemy as sa

from scenecall.content.messages import Message
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import attempts, exchanges, requests
from scenecall.wire import EMBEDDING

ERASED = "[erased]"
TOMBSTONE = [Message(role="user", content=ERASED), Message(role="assistant", content=ERASED)]


def last_call(
    tx: Transaction, reference: str, tenant: str | None, scenes: Container[str] | None = None
) -> Row:
    """Return the call that a conversation continues from, or raise InvalidInput."""
    row = tx.execute(sa.select(requests).where(requests.c.call_id == reference)).first()
    # One of another tenant, or outside `scenes`, looks just like one that does not exist.
    is_own = row is not None and row.tenant == tenant and (scenes is None or row.scene in scenes)
    if row is None or not is_own or row.answer_attempt is None:
        raise InvalidInput(f"This tenant has no conversation '{shorten(reference, 200)}'.")
    if row.prompt_id == EMBEDDING:
        raise InvalidInput(f"Call {reference} made embeddings, so it is no conversation.")
    if row.erased_at is not None:
        raise InvalidInput(f"The text of conversation '{reference}' was erased, or never stored.")
    return row


def answered_part(tx: Transaction, reference: str, tenant: str | None) -> str:
    """Return the reference, or if that is an agent's failed step, what the step continued."""
    r = requests.c
    failed = r.agent_key.is_not(None) & r.answer_attempt.is_(None) & r.error.is_not(None)
    query = sa.select(r.continues).where(r.call_id == reference, r.tenant == tenant, failed)
    return tx.execute(query).scalar() or reference


def turns(tx: Transaction, reference: str, with_reasoning: bool) -> list[Message]:
    """Return the messages that a call which continues this one sends, oldest first."""
    return _messages(tx, reference, with_reasoning, compacted=True)


def whole(tx: Transaction, reference: str) -> list[Message]:
    """Return every message up to and including that call's answer, with nothing compacted."""
    return _messages(tx, reference, with_reasoning=False, compacted=False)


@functools.cache
def _chain(compacted: bool) -> sa.Select[*tuple[Any, ...]]:
    r, exchange = requests.c, exchanges.c
    earlier = sa.case((r.compacted_past.is_(None), r.continues)) if compacted else r.continues
    link = (r.call_id, earlier.label("earlier"))
    start = sa.select(*link, sa.literal_column("0", sa.Integer).label("age"))
    chain = start.where(r.call_id == sa.bindparam("id")).cte("chain", recursive=True)
    chain = chain.union_all(sa.select(*link, chain.c.age + 1).where(r.call_id == chain.c.earlier))
    answering = (attempts.c.call_id == r.call_id) & (attempts.c.attempt == r.answer_attempt)
    query = (
        sa.select(r.messages, r.examples, r.erased_at, attempts.c.provider, attempts.c.model)
        .add_columns(exchange.answer, exchange.reasoning, exchange.tool_calls)
        .add_columns(exchange.provider_fields, *([r.compacted_past] if compacted else []))
        .join_from(chain, requests, r.call_id == chain.c.call_id)
        .join(attempts, answering)
        .outerjoin(
            exchanges, (exchange.call_id == r.call_id) & (exchange.attempt == r.answer_attempt)
        )
    )
    return query.order_by(chain.c.age.desc())


def _messages(
    tx: Transaction, reference: str, with_reasoning: bool, compacted: bool
) -> list[Message]:
    messages: list[Message] = []
    for row in tx.execute(_chain(compacted), {"id": reference}):
        if compacted and row.compacted_past is not None:
            messages = row.compacted_past
        if row.erased_at is None:
            messages += [*row.messages[row.examples :], _answer(row, with_reasoning)]
        elif messages[-2:] != TOMBSTONE:
            messages += TOMBSTONE
    return _without_broken_tool_turns(messages) if TOMBSTONE[1] in messages else messages


def _without_broken_tool_turns(messages: list[Message]) -> list[Message]:
    """Return the messages without the tool calls and results whose other half was erased.

    Providers refuse a tool call that has no result, and a result that has no tool call.
    """
    repaired: list[Message] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if following == TOMBSTONE[0] and "tool_calls" in message:
            message = Message(role="assistant", content=message["content"] or ERASED)
        if message["role"] != "tool" or repaired[-1:] not in ([TOMBSTONE[0]], [TOMBSTONE[1]]):
            repaired.append(message)
        elif repaired[-1] == TOMBSTONE[1]:
            repaired.append(TOMBSTONE[0])
    return repaired


def _answer(row: Row, with_reasoning: bool) -> Message:
    message = Message(role="assistant", content=row.answer, provider=row.provider, model=row.model)
    if row.tool_calls:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
            }
            for call in row.tool_calls
        ]
    if row.provider_fields:
        message["provider_fields"] = row.provider_fields
    if row.reasoning and (with_reasoning or row.tool_calls):
        message["reasoning_content"] = row.reasoning
    return message
