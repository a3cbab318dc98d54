"""A streamed call's text as it arrives. It is here to keep it out of workflow histories.

The text of an agent's step goes to that agent's events instead.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby

import sqlalchemy as sa

from scenecall.ledger import agent_events, attempts, call_requests
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import events

LIFETIME = timedelta(hours=25)
"""Longer than any call can run."""

_CALLS_PER_QUERY = 200


def reset(tx: Transaction, call_id: str, attempt: int) -> None:
    """Add an event that discards the text so far. The caller must have locked the call."""
    _append(tx, call_requests.read(tx, call_id), attempt, "reset", "")


def add_text(tx: Transaction, call_id: str, attempt: int, text: str) -> None:
    call = call_requests.lock(tx, call_id)
    # A worker that was presumed dead must not write into the next attempt's answer.
    if call.erased_at is None and attempt in attempts.pending(tx, call_id):
        _append(tx, call, attempt, "text", text)


def _append(tx: Transaction, call: Row, attempt: int, kind: str, text: str) -> None:
    call_id = call.call_id
    if call.agent_key is not None:
        agent_events.append(tx, call.agent_key, kind, call_id, text=text)
        return
    last = sa.select(sa.func.max(events.c.position)).where(events.c.call_id == call_id)
    place = {"call_id": call_id, "position": (tx.execute(last).scalar() or 0) + 1}
    event = {"attempt": attempt, "kind": kind, "text": text, "created_at": tx.now}
    tx.execute(events.insert(), place | event)


def read_after(tx: Transaction, positions: Mapping[str, int]) -> Sequence[Row]:
    """Return the events of several calls, each after the position given for it."""
    by_position = sorted(positions, key=positions.__getitem__)
    rows: list[Row] = []
    for start in range(0, len(by_position), _CALLS_PER_QUERY):
        # One condition for all the calls at a position, since building one costs more than its use.
        groups = groupby(by_position[start : start + _CALLS_PER_QUERY], positions.__getitem__)
        wanted = [_is_one_of(list(ids)) & (events.c.position > n) for n, ids in groups]
        query = sa.select(events).where(sa.or_(*wanted))
        rows += tx.execute(query.order_by(events.c.position))
    return rows


def _is_one_of(call_ids: list[str]) -> sa.ColumnElement[bool]:
    return events.c.call_id.in_(call_ids) if len(call_ids) > 1 else events.c.call_id == call_ids[0]


def delete_old(tx: Transaction) -> None:
    """Delete the events of old calls. A call loses all at once, since a part is of no use."""
    begun = (events.c.position == 1) & (events.c.created_at < tx.now - LIFETIME)
    old = sa.select(events.c.call_id).where(begun).limit(1000)
    tx.execute(sa.delete(events).where(events.c.call_id.in_(old)))
