"""Remove users' text. The rows of their attempts and requests stay, without the text."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.errors import CallCancelled
from scenecall.ledger import agent_erasure, shared_answers
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import (
    IS_KEPT,
    agents,
    attempts,
    batch_lines,
    erasures,
    events,
    exchanges,
    feedback,
    requests,
)
from scenecall.wire import MAX_DEADLINE_SECONDS

CALLS_AT_ONCE = 500
"""A limit, so that no transaction keeps workers waiting for long."""

_LAST_ERASED = sa.select(sa.func.max(erasures.c.erased_at)).where(
    erasures.c.user_id == sa.bindparam("user"),
    erasures.c.tenant.is_(None) | (erasures.c.tenant == sa.bindparam("tenant")),
)


def stop_user(tx: Transaction, user: str, tenant: str | None) -> None:
    """Stop the user's running and queued calls, so that no more of their text is sent."""
    tx.execute(erasures.insert().values(user_id=user, tenant=tenant, erased_at=tx.now))
    gone = {"request": {}, "done": True, "error": "Erased", "message": "Its user was erased."}
    tx.execute(
        sa.update(batch_lines).where(_belongs_to_user(batch_lines, user, tenant)).values(gone)
    )
    recent = requests.c.created_at > tx.now - timedelta(seconds=MAX_DEADLINE_SECONDS)
    _end_running(tx, recent & _belongs_to_user(requests, user, tenant))
    agent_erasure.erase(tx, _belongs_to_user(agents, user, tenant))
    theirs = sa.select(requests.c.call_id).where(IS_KEPT, _belongs_to_user(requests, user, tenant))
    shared_answers.stop_sharing(tx, theirs)


def last_erased(tx: Transaction, user: str, tenant: str | None) -> datetime | None:
    moment: datetime | None = tx.execute(_LAST_ERASED, {"user": user, "tenant": tenant}).scalar()
    return moment


def erase_user(tx: Transaction, user: str, tenant: str | None) -> int:
    """Erase some of the user's calls, and return how many. Repeat until it returns 0."""
    return _erase(tx, _belongs_to_user(requests, user, tenant))


def erase_expired(tx: Transaction, retention: timedelta) -> int:
    cutoff, r = tx.now - retention, requests.c
    # Left behind by a command that never came back for its results.
    abandoned = batch_lines.c.created_at < min(cutoff, tx.now - timedelta(days=7))
    tx.execute(sa.delete(batch_lines).where(abandoned))
    ended = r.answer_attempt.is_not(None) | r.error.is_not(None) | (r.deadline_at < tx.now)
    return _erase(tx, (r.created_at < cutoff) & ended) + agent_erasure.erase_before(tx, cutoff)


def _erase(tx: Transaction, which: sa.ColumnElement[bool]) -> int:
    r = requests.c
    query = sa.select(r.call_id).where(IS_KEPT, which).order_by(r.created_at).limit(CALLS_AT_ONCE)
    ids: Sequence[str] = tx.execute(query.with_for_update()).scalars().all()
    if ids:
        chosen = sa.update(requests).where(r.call_id.in_(ids))
        gone = dict.fromkeys(("input", "compacted_past", "error_message", "plan"))
        tx.execute(chosen.values(**gone, messages=[], examples=0, erased_at=tx.now))
        tx.execute(sa.update(feedback).where(feedback.c.call_id.in_(ids)).values(comment=None))
        _end_running(tx, r.call_id.in_(ids))
        shared_answers.stop_sharing(tx, ids)
        shared_answers.unlink(tx, ids)
        for table in (exchanges, events):
            tx.execute(sa.delete(table).where(table.c.call_id.in_(ids)))
        # An error may quote the input or the answer. Its class says enough.
        replied = attempts.c.call_id.in_(ids) & attempts.c.error_class.is_not(None)
        tx.execute(sa.update(attempts).where(replied).values(error_message=attempts.c.error_class))
    return len(ids)


def _end_running(tx: Transaction, which: sa.ColumnElement[bool]) -> None:
    running = requests.c.answer_attempt.is_(None) & requests.c.error.is_(None)
    tx.execute(sa.update(requests).where(which, running).values(error=CallCancelled.__name__))


def _belongs_to_user(table: sa.Table, user: str, tenant: str | None) -> sa.ColumnElement[bool]:
    return (table.c.user_id == user) & (sa.true() if tenant is None else table.c.tenant == tenant)
