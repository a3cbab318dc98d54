"""Remove users' text. The ledger's rows stay, and each request stays as a tombstone."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from scenecall.errors import CallCancelled
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import IS_KEPT, attempts, batch_lines, events, exchanges, requests

CALLS_AT_ONCE = 500
"""So that no transaction keeps workers waiting for long."""


def erase_user(tx: Transaction, user: str, tenant: str | None) -> int:
    """Erase some of the user's calls, and say how many. Repeat it until that is 0."""

    def theirs(table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.user_id == user) & (
            sa.true() if tenant is None else table.c.tenant == tenant
        )

    gone = {"request": {}, "done": True, "error": "Erased", "message": "Its user was erased."}
    tx.execute(sa.update(batch_lines).where(theirs(batch_lines)).values(gone))
    return _erase(tx, theirs(requests))


def erase_expired(tx: Transaction, retention: timedelta) -> int:
    cutoff, r = tx.now - retention, requests.c
    # Left behind by a command that never came back for its results.
    abandoned = batch_lines.c.created_at < min(cutoff, tx.now - timedelta(days=7))
    tx.execute(sa.delete(batch_lines).where(abandoned))
    ended = r.answer_attempt.is_not(None) | r.error.is_not(None) | (r.deadline_at < tx.now)
    return _erase(tx, (r.created_at < cutoff) & ended)


def _erase(tx: Transaction, which: sa.ColumnElement[bool]) -> int:
    r = requests.c
    query = sa.select(r.call_id).where(IS_KEPT, which).order_by(r.created_at).limit(CALLS_AT_ONCE)
    ids: Sequence[str] = tx.execute(query.with_for_update()).scalars().all()
    if ids:
        chosen = sa.update(requests).where(r.call_id.in_(ids))
        tx.execute(chosen.values(messages=[], examples=0, erased_at=tx.now))
        running = r.answer_attempt.is_(None) & r.error.is_(None)
        tx.execute(chosen.where(running).values(error=CallCancelled.__name__))
        for table in (exchanges, events):
            tx.execute(sa.delete(table).where(table.c.call_id.in_(ids)))
        # An error may quote the input or the answer. Its class says enough.
        replied = attempts.c.call_id.in_(ids) & attempts.c.error_class.is_not(None)
        tx.execute(sa.update(attempts).where(replied).values(error_message=attempts.c.error_class))
    return len(ids)
