"""A call's request: what was asked, by whom, and how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from scenecall.content.messages import Message, text_of, token_upper_bound
from scenecall.helpers.text import digest, shorten, storable
from scenecall.ledger import conversations
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import prefixes, requests


@dataclass(frozen=True)
class Labels:
    """What identifies a call. It is copied to each attempt, so that reports need no join."""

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
    flow_tenant: str | None = None
    tenant: str | None = None
    user_id: str | None = None


MAX_ERROR_CHARACTERS = 2000
LABEL_COLUMNS = ("prefix_hash", *(field.name for field in fields(Labels)))

_r = requests.c
_IS_CALL = _r.call_id == sa.bindparam("id")
_WITHOUT_TEXT = [
    column
    for column in _r
    if column.name not in ("messages", "input", "compacted_past", "output_schema", "tools", "plan")
]
_READ = sa.select(*_WITHOUT_TEXT).where(_IS_CALL)
_LOCK = _READ.with_for_update()
_CONTENT = (
    sa.select(
        prefixes.c.content, _r.messages, _r.examples, _r.continues, _r.output_schema, _r.tools
    )
    .join_from(requests, prefixes, _r.prefix_hash == prefixes.c.prefix_hash)
    .where(_IS_CALL)
)
_CONTENT_AND_PAST = _CONTENT.add_columns(_r.compacted_past)
_UPDATE = sa.update(requests).where(_IS_CALL, _r.erased_at.is_(None))
_CHOOSE_ANSWER = sa.update(requests).where(_IS_CALL, _r.answer_attempt.is_(None))
_FAIL = (
    sa.update(requests)
    .where(_IS_CALL, _r.error.is_(None))
    # A message may quote the input or the answer.
    .values(error_message=sa.case((_r.erased_at.is_(None), sa.bindparam("why", type_=sa.Text))))
)


@dataclass(frozen=True)
class CallInput:
    """What a prompt was rendered from, so that another version can be tried on the same input."""

    values: dict[str, Any]
    earlier_messages: int
    """How many of the turn's messages came from the caller, before the prompt's own."""
    other_options: list[str]
    """The names of what else the caller gave that may have shaped the answer."""


@dataclass(frozen=True)
class Content:
    opening: list[Message]
    """The prompt's system message and examples."""
    past: list[Message]
    """The conversation so far, which earlier calls have stored."""
    turn: list[Message]
    output_schema: str | None = None
    tools: str | None = None
    input: CallInput | None = None

    @property
    def messages(self) -> list[Message]:
        return [*self.opening, *self.past, *self.turn]

    @property
    def token_bound(self) -> int:
        return token_upper_bound(self.messages, self.tools)


def begin(
    tx: Transaction,
    labels: Labels,
    content: Content,
    continues: str | None,
    seconds_left: float,
    store_text: bool = True,
    key_taken_from: str | None = None,
) -> bool:
    """Store the rendered request. Its attempts send this, whatever is deployed meanwhile.

    Return False if the call is stored already.
    """
    prefix, examples = _split_prefix(content.opening)
    prefix_hash = digest(prefix)
    tx.insert_if_absent(prefixes, prefix_hash=prefix_hash, content=prefix)
    return tx.insert_if_absent(
        requests,
        **vars(labels),
        prefix_hash=prefix_hash,
        messages=[*examples, *content.turn] if store_text else [],
        examples=len(examples) if store_text else 0,
        input=vars(content.input) if store_text and content.input else None,
        erased_at=None if store_text else tx.now,
        continues=continues,
        key_taken_from=key_taken_from,
        output_schema=content.output_schema,
        tools=content.tools,
        created_at=tx.now,
        deadline_at=tx.now + timedelta(seconds=seconds_left),
    )


def _split_prefix(messages: Sequence[Message]) -> tuple[str, list[Message]]:
    if messages and messages[0]["role"] == "system":
        return text_of(messages[0]), list(messages[1:])
    return "", list(messages)


def read(tx: Transaction, call_id: str) -> Row:
    return tx.execute(_READ, {"id": call_id}).one()


def has_ended(tx: Transaction, call_id: str) -> bool:
    """Return whether the ledger has the call, with an answer or an error."""
    call = tx.execute(_READ, {"id": call_id}).first()
    return call is not None and bool(call.answer_attempt or call.error)


def lock(tx: Transaction, call_id: str) -> Row:
    """Lock the call's row and return it.

    Call this before any change to the call's attempts, so that changes happen one at a time.
    """
    return tx.execute(_LOCK, {"id": call_id}).one()


def content(tx: Transaction, call_id: str) -> Content:
    """Return the call's content, with the conversation before it."""
    row = tx.execute(_CONTENT_AND_PAST, {"id": call_id}).one()
    own = _content_of(row)
    if row.compacted_past is not None:
        return replace(own, past=row.compacted_past)
    if row.continues is None:
        return own
    return replace(own, past=conversations.turns(tx, row.continues, bool(own.tools)))


def own_content(tx: Transaction, call_id: str) -> Content:
    """Return the call's content, without the conversation before it."""
    return _content_of(tx.execute(_CONTENT, {"id": call_id}).one())


def _content_of(row: Row) -> Content:
    system = [Message(role="system", content=row.content)] if row.content else []
    opening, turn = [*system, *row.messages[: row.examples]], row.messages[row.examples :]
    return Content(opening, [], turn, row.output_schema, row.tools)


def mark_as_step(
    tx: Transaction,
    call_id: str,
    agent_key: str,
    compacted_past: list[Message] | None,
    summarised_messages: int | None,
) -> None:
    """Record whose step a call is, and what it sends in place of its conversation."""
    step = {"compacted_past": compacted_past, "summarised_messages": summarised_messages}
    tx.execute(_UPDATE, {"id": call_id, "agent_key": agent_key, **step})


def keep_plan(tx: Transaction, call_id: str, plan: str) -> None:
    tx.execute(_UPDATE, {"id": call_id, "plan": plan})


def kept_plan(tx: Transaction, call_id: str) -> str | None:
    return tx.execute(sa.select(_r.plan).where(_IS_CALL), {"id": call_id}).scalar()


def failed_among(tx: Transaction, call_ids: Sequence[str]) -> Sequence[str]:
    query = sa.select(_r.call_id).where(_r.call_id.in_(call_ids), _r.error.is_not(None))
    return tx.execute(query).scalars().all()


def choose_answer(tx: Transaction, call_id: str, attempt: int) -> None:
    """Record which attempt answered the call, unless one is recorded already."""
    tx.execute(_CHOOSE_ANSWER, {"id": call_id, "answer_attempt": attempt})


def fail(tx: Transaction, call_id: str, error: str, message: str = "") -> None:
    """Mark the call as failed. No attempt of it is admitted after this."""
    why = storable(shorten(message, MAX_ERROR_CHARACTERS)) or None
    tx.execute(_FAIL, {"id": call_id, "error": error, "why": why})
