"""Idempotency keys. They live here because workflow ids expire with a namespace's retention."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from scenecall.errors import CallCancelled, DeadlineExceeded
from scenecall.ledger import attempts, call_requests
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import Outcome, keys, requests

_LOCK = Prepared(sa.select(keys).where(keys.c.key_hash == sa.bindparam("hash")).with_for_update())


@dataclass(frozen=True)
class Claim:
    held_by_another: Row | None = None
    """The key's row, if this call did not get it."""
    taken_from: str | None = None
    """A failed call of the same request, whose answer may yet be recorded."""


def claim(
    tx: Transaction,
    key_hash: str,
    fingerprint: str,
    call: call_requests.Labels,
    lifetime: timedelta,
) -> Claim:
    """Take the key for this call, unless another call has it.

    A call keeps its key while it runs, and for the key's lifetime if it was answered.
    """
    mine = {"fingerprint": fingerprint, "call_id": call.call_id, "expires_at": tx.now + lifetime}
    key = None
    while key is None:  # A sweep may remove an expired key between these two statements.
        tx.insert_if_absent(keys, key_hash=key_hash, **mine)
        key = tx.first(_LOCK, {"hash": key_hash})
    if key.call_id == call.call_id:
        return Claim()
    owner = call_requests.lock(tx, key.call_id)
    if owner.answer_attempt is not None:
        if tx.now < key.expires_at:
            return Claim(held_by_another=key)
    elif owner.error is None:
        # Temporal runs one workflow of an id at a time, so an owner with ours was terminated.
        if tx.now < owner.deadline_at and owner.workflow_id != call.workflow_id:
            return Claim(held_by_another=key)
        _close_abandoned(tx, owner)
    tx.execute(sa.update(keys).where(keys.c.key_hash == key_hash).values(mine))
    if key.fingerprint != fingerprint or tx.now >= key.expires_at:
        return Claim()
    unheard = any(r.sent and r.settled_at is None for r in attempts.of_call(tx, owner.call_id))
    return Claim(taken_from=owner.call_id if unheard else owner.key_taken_from)


def answered_before(tx: Transaction, call: Row) -> Row | None:
    """Return an earlier call of this one's key that has been answered after all, if any."""
    while call.key_taken_from is not None:
        call = call_requests.lock(tx, call.key_taken_from)
        if call.answer_attempt is not None:
            return call
    return None


def _close_abandoned(tx: Transaction, call: Row) -> None:
    """Close a call whose workflow did not. Before its deadline, its attempt may still do so."""
    if tx.now < call.deadline_at:
        call_requests.fail(tx, call.call_id, CallCancelled.__name__)
        return
    call_requests.fail(tx, call.call_id, DeadlineExceeded.__name__)
    for attempt in attempts.pending(tx, call.call_id):
        message = "no worker recorded a reply before the call's deadline"
        attempts.abandon(tx, call.call_id, attempt, Outcome.LOST, message)


def holder(tx: Transaction, key_hash: str) -> Row | None:
    """Return the key's row if its call is running or was answered, or else None."""
    r = requests.c
    running = r.error.is_(None) & (r.deadline_at > tx.now)
    answered = r.answer_attempt.is_not(None) & (keys.c.expires_at > tx.now)
    query = sa.select(keys).join(requests, r.call_id == keys.c.call_id)
    return tx.execute(query.where(keys.c.key_hash == key_hash, running | answered)).first()


def delete_expired(tx: Transaction) -> None:
    tx.execute(sa.delete(keys).where(keys.c.expires_at < tx.now))
